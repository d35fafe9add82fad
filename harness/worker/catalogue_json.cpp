#include "worker/catalogue_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace dangle {
namespace {

using Json = nlohmann::json;

Choice decode_choice(const Json& entry) {
  Choice choice{entry.at("name"), entry.at("python"), entry.value("enabled", true)};
  for (const Json& node : entry.value("shape", Json::array()))
    choice.shape.push_back({node.at("part"), node.at("parent"), node.at("name"), node.at("symbol"),
                            node.at("operands"), node.at("successors")});
  return choice;
}

Action decode_action(const Json& entry) {
  Action action;
  for (const Json& param : entry.at("params")) {
    action.params.push_back({param.at("name"), param.at("types")});
    for (const Json& choice : param.at("choices"))
      action.params.back().choices.push_back(decode_choice(choice));
  }
  for (const auto& [key, text] : {std::pair{"name", &Action::name},
                                  {"effect", &Action::effect},
                                  {"path", &Action::path},
                                  {"python", &Action::python},
                                  {"fast", &Action::fast},
                                  {"argument", &Action::argument},
                                  {"cause", &Action::cause},
                                  {"missing", &Action::missing}})
    action.*text = entry.at(key);
  const std::vector<std::string> traits = entry.at("traits");
  for (const auto& [name, flag] : {std::pair{"observes", &Action::observes},
                                   {"reads", &Action::reads},
                                   {"total", &Action::total},
                                   {"traverses", &Action::traverses},
                                   {"private", &Action::is_private},
                                   {"slow", &Action::slow},
                                   {"reusable", &Action::reusable},
                                   {"starts", &Action::starts},
                                   {"enlarges", &Action::enlarges},
                                   {"changes", &Action::changes},
                                   {"forgets", &Action::forgets},
                                   {"frees", &Action::frees},
                                   {"fails", &Action::fails},
                                   {"lends", &Action::lends},
                                   {"calls back", &Action::calls_back},
                                   {"deferred", &Action::deferred},
                                   {"inherited", &Action::inherited},
                                   {"new", &Action::is_new},
                                   {"discovered", &Action::discovered}})
    action.*flag = std::ranges::count(traits, name) > 0;
  for (const auto& [effect, role] :
       {std::pair{"drop", Role::kDrop}, {"collect", Role::kCollect}, {"exit", Role::kExit}})
    if (action.effect == effect) action.role = role;
  if (std::ranges::count(traits, "counts")) action.role = Role::kCount;
  for (const auto& [name, probe] : {std::pair{"re-enter", Probe::kReenter},
                                    {"override", Probe::kOverride},
                                    {"fail", Probe::kFail},
                                    {"refuse", Probe::kRefuse},
                                    {"cycle", Probe::kCycle},
                                    {"tie", Probe::kTie},
                                    {"race", Probe::kRace},
                                    {"construct", Probe::kConstruct}})
    if (entry.at("probe") == name) action.probe = probe;
  entry.at("example").get_to(action.example);
  action.calls_back = action.calls_back || !action.argument.empty();
  action.has_body = action.python.find("$body") != std::string::npos;
  entry.at("result").get_to(action.result);
  entry.at("api").get_to(action.api);
  entry.at("weight").get_to(action.weight);
  return action;
}

}  // namespace

Catalogue decode_catalogue(std::string_view json) {
  const Json resolved = Json::parse(json);
  Catalogue catalogue;
  catalogue.promises = {resolved.at("identity"), resolved.at("guarded")};
  resolved.at("package").get_to(catalogue.package);
  resolved.at("profiles").get_to(catalogue.profiles);
  resolved.at("imports").get_to(catalogue.imports);
  resolved.at("setup").get_to(catalogue.setup);
  resolved.at("watched").get_to(catalogue.watched);
  resolved.at("api").get_to(catalogue.api);
  for (const Json& type : resolved.at("types"))
    catalogue.types.push_back({type.at("name"), type.at("base"), type.at("family"),
                               type.at("variable"), type.at("dropped_last")});
  for (const Json& action : resolved.at("actions"))
    catalogue.actions.push_back(decode_action(action));
  resolved.at("technology").get_to(catalogue.technology);
  resolved.at("notes").get_to(catalogue.notes);
  for (const Json& node : resolved.at("nodes")) {
    ExampleStep& each =
        catalogue.examples.emplace_back(ExampleStep{node.at(0), Step{.action = node.at(1)}});
    for (size_t at = 2; at < node.size(); ++at) node[at].get_to(each.step.args.at(at - 2));
  }
  for (const Json& specimen : resolved.at("specimens"))
    catalogue.specimens.push_back({specimen.at(0), specimen.at(1)});
  catalogue.index();
  return catalogue;
}

}  // namespace dangle
