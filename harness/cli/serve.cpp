// dangle serve: answers dangle.machine, one line of JSON for each line that it sends.
//
//   first     {"format", "actions", "running_total", "written", "discovered", "probes"}: what
//             may be drawn, the summed weights, the actions in focus of each origin, and a count
//   request   {"moves": [{"start", "action" or "handle", "variant", "try_out"}...], "thorough"}
//   answer    {"handles", "cause", "excused"}
//   request   {"probe": NUMBER}
//   answer    {"cause", "excused"}
//   request   {"report": CAUSE}
//   answer    finding.json, with {"script", "program", "description"}
//   request   {"name": PROGRAM}, whose unreadable lines are left out
//   answer    {"cause"}
//   request   {"tally": true}
//   answer    {"steps", "skipped", "avoided", "reached"}
//
// A request holds all the moves so far. The server ends when its input does.
#include <fmt/core.h>

#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/target_options.h"
#include "program/text.h"
#include "search/hypothesis_backend.h"

namespace dangle {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr double kExploreSeconds = 10;

void send(const Json& message) {
  std::cout << message.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

Json greeting(const Catalogue& catalogue, const HypothesisBackend& backend) {
  const Menus& menus = backend.menus();
  const auto names_of = [&](const std::vector<ActionId>& actions) {
    Json names = Json::array();
    for (const ActionId action : actions) names.push_back(catalogue.actions[action].name);
    return names;
  };
  return {{"format", kFormat},
          {"actions", names_of(menus.all.actions())},
          {"running_total", menus.all.running_total()},
          {"written", names_of(menus.written)},
          {"discovered", names_of(menus.discovered)},
          {"probes", backend.probes()}};
}

Json tally_of(const Catalogue& catalogue, const Tally& tally) {
  Json reached = Json::array();
  for (size_t action = 0; action < catalogue.actions.size(); ++action)
    if (tally.reached[action]) reached.push_back(catalogue.actions[action].name);
  return {{"steps", tally.steps},
          {"skipped", tally.skipped},
          {"avoided", tally.avoided},
          {"reached", reached}};
}

Move read_move(const Catalogue& catalogue, const Json& json) {
  Move move{.subject = json.value("handle", kNoVar),
            .variant = json.at("variant"),
            .tries_out = json.value("try_out", false),
            .starts = json.value("start", false)};
  if (!json.contains("action")) return move;
  const std::string name = json.at("action");
  move.action = catalogue.find(name);
  if (!move.action) throw Error(fmt::format("{} has no action {}", catalogue.package, name));
  return move;
}

Json play(const Catalogue& catalogue, HypothesisBackend& backend, const Json& request) {
  std::vector<Move> moves;
  for (const Json& move : request.at("moves")) moves.push_back(read_move(catalogue, move));
  const Program program = backend.build(moves);
  Json handles = Json::array();
  for (const Step& step : program)
    if (step.result != kNoVar && backend.exists(step.result)) handles.push_back(step.result);

  const Ruling ruling = backend.examine(program, request.at("thorough"));
  return {{"handles", handles}, {"cause", ruling.cause}, {"excused", ruling.excused}};
}

Json report(const Finding& finding) {
  Json json = to_json(finding);
  json["script"] = finding.script;
  json["program"] = finding.program;
  json["description"] = describe(finding, false);
  return json;
}

Json answer(const Catalogue& catalogue, HypothesisBackend& backend, const Json& request) {
  if (request.contains("tally")) return tally_of(catalogue, backend.tally());
  if (request.contains("report")) return report(backend.report(request["report"]));
  if (request.contains("probe"))
    return {{"cause", backend.sweep(request["probe"]).cause}, {"excused", false}};
  if (request.contains("name"))
    return {
        {"cause", backend.name(salvage_program(catalogue, request["name"].get<std::string>()))}};
  return play(catalogue, backend, request);
}

class Serve {
 public:
  std::vector<Option> options() {
    std::vector<Option> options{
        {"--contract", "CONTRACT", "As for dangle fuzz", &contract_, {"strict", "upstream"}},
        {"--known", "FILE", "Findings listed there are no failures", &known_},
        {"--focus", "WORD", "As for dangle fuzz", &focus_},
        {"--out", "DIR", "For findings and their programs", &out_}};
    target_.add_to(options);
    return options;
  }

  int run() const {
    const Binding binding = target_.probe(kExploreSeconds, out_);
    HypothesisBackendOptions options{
        .strict = contract_.empty() ? binding.catalogue.promises.guarded : contract_ == "strict",
        .focus = focus_,
        .out = out_};
    if (!known_.empty()) options.known = load_known(known_);
    HypothesisBackend backend(binding, std::move(options));
    send(greeting(binding.catalogue, backend));
    for (std::string line; std::getline(std::cin, line);)
      send(answer(binding.catalogue, backend, Json::parse(line)));
    return 0;
  }

 private:
  TargetOptions target_;
  std::string contract_, known_, out_;
  std::vector<std::string> focus_;
};

const Registration registration([] {
  const auto serve = std::make_shared<Serve>();
  return Command{.name = "serve",
                 .help = "Run the steps of a Hypothesis state machine; dangle.machine starts this",
                 .options = serve->options(),
                 .run = [serve] { return serve->run(); },
                 .hidden = true};
});

}  // namespace
}  // namespace dangle
