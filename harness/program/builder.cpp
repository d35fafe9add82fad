#include "program/builder.h"

#include <algorithm>
#include <functional>
#include <ranges>

namespace dangle {
namespace {

constexpr double kDiscoveredShare = 0.2;  // Of all draws, where written actions give handles too.
constexpr double kFocusBoost = 8, kInheritedWeight = 0.5;
constexpr double kLeastOwnWeight = 8;  // Of the actions written for a type, given a handle of it.
constexpr int kDeepestSupply = 5;
constexpr size_t kMostTurns = 5;
constexpr int kBystanders = 3, kUsesAlone = 6, kAttemptsToSucceed = 64;

bool mentions(const Action& action, std::span<const std::string> focus) {
  return std::ranges::any_of(focus, [&](const std::string& word) {
    const auto has_word = [&](const std::string& text) {
      return text.find(word) != std::string::npos;
    };
    return has_word(action.name) || std::ranges::any_of(action.api, has_word);
  });
}

bool is_written_for(const Catalogue& catalogue, const Action& action, TypeId type) {
  return !action.discovered && std::ranges::any_of(action.params, [&](const Param& param) {
    return !param.types.empty() && catalogue.accepts(param, type);
  });
}

// A rare type has light actions, which those that take any handle would otherwise drown.
std::vector<double> own_boosts(const Catalogue& catalogue) {
  std::vector<double> boosts;
  const auto is_written = [](const Action& action) {
    return action.enabled() && !action.discovered;
  };
  auto written = catalogue.actions | std::views::filter(is_written);
  const std::vector<std::reference_wrapper<const Action>> few(written.begin(), written.end());
  for (size_t type = 0; type < catalogue.types.size(); ++type) {
    double own = 0;
    for (const Action& action : few)
      if (is_written_for(catalogue, action, type)) own += action.weight;
    boosts.push_back(own > 0 ? std::max(1.0, kLeastOwnWeight / own) : 1);
  }
  return boosts;
}

}  // namespace

void Menu::add(ActionId action, double weight) {
  actions_.push_back(action);
  running_total_.push_back(weight + (running_total_.empty() ? 0 : running_total_.back()));
}

ActionId Menu::draw(Random& random) const {
  const double point = random.fraction() * running_total_.back();
  return actions_[std::ranges::lower_bound(running_total_, point) - running_total_.begin()];
}

Menus::Menus(const Catalogue& catalogue, std::span<const std::string> focus)
    : catalogue(catalogue), giving(catalogue.types.size()), taking(giving), written_for(giving) {
  specimens.resize(catalogue.types.size());
  for (const Specimen& specimen : catalogue.specimens) {
    const Program program = example_program(catalogue, specimen.example);
    const ActionId giver = std::ranges::find(program, specimen.var, &Step::result)->action;
    for (TypeId type = catalogue.actions[giver].result; type != kNoType;
         type = catalogue.types[type].base)
      specimens[type].push_back(specimen);
  }
  const std::vector<double> boosts = own_boosts(catalogue);
  double by_hand = 0, derived = 0;
  for (const Action& action : catalogue.actions)
    if (action.enabled()) (action.discovered ? derived : by_hand) += action.weight;

  const bool is_described = std::ranges::any_of(catalogue.actions, [](const Action& action) {
    return !action.discovered && action.result != kNoType;
  });
  const double share = is_described ? kDiscoveredShare : 1 - kDiscoveredShare;
  for (size_t id = 0; id < catalogue.actions.size(); ++id) {
    const Action& action = catalogue.actions[id];
    if (!action.enabled() || action.weight <= 0) continue;
    double weight = action.weight * (action.is_new || mentions(action, focus) ? kFocusBoost : 1);
    if (action.discovered && action.inherited) weight *= kInheritedWeight;
    if (action.discovered) weight *= share / (1 - share) * by_hand / derived;
    all.add(id, weight);
    if (focus.empty() || mentions(action, focus))
      (action.discovered ? discovered : written).push_back(id);
    if (action.result != kNoType) giving_any.add(id, weight);
    for (TypeId type = action.result; type != kNoType; type = catalogue.types[type].base)
      giving[type].add(id, weight);
    for (size_t type = 0; type < taking.size(); ++type) {
      const auto takes_it = [&](const Param& param) { return catalogue.accepts(param, type); };
      if (std::ranges::none_of(action.params, takes_it)) continue;
      const bool is_own = is_written_for(catalogue, action, type);
      taking[type].add(id, weight * (is_own ? boosts[type] : 1));
      if (is_own) written_for[type].add(id, 1);
    }
  }
}

Builder::Builder(const Menus& menus, Advisor& advisor, Random& random, size_t longest)
    : menus_(menus),
      catalogue_(menus.catalogue),
      advisor_(advisor),
      random_(random),
      longest_(longest),
      scope_(catalogue_) {
  advisor_.start(random_);
}

bool Builder::usable(const Param& param, Var var) const {
  return scope_.holds(var) && advisor_.will_exist(var) &&
         catalogue_.accepts(param, scope_.type_of(var));
}

// Recent variables are likelier, so that steps build on each other.
Var Builder::pick(const Param& param) {
  Var picked = kNoVar;
  size_t seen = 0;
  for (Var var = 0; var < scope_.size(); ++var)
    if (usable(param, var) && (random_.one_in(++seen) || random_.one_in(5))) picked = var;
  return picked;
}

Var Builder::any_variable() { return pick(Param{}); }

int16_t Builder::pick_choice(const Param& param) {
  const size_t count = param.choices.size();
  const size_t first = random_.below(count);
  for (size_t i = 0; i < count; ++i)
    if (param.choices[(first + i) % count].enabled) return (first + i) % count;
  return 0;
}

void Builder::enter(bool inside) {
  if (inside_ && !inside) {
    advisor_.leave_body();
    inside_ = false;
  }
}

Outlook Builder::consider(Step& step) {
  const Action& action = catalogue_.actions[step.action];
  step.inside = inside_;
  step.result = action.result == kNoType ? kNoVar : scope_.size();
  if (program_.size() >= longest_ || !action.enabled() || action.weight <= 0)
    return Outlook::kPointless;
  return advisor_.consider(step);
}

Var Builder::append(Step step) {
  advisor_.commit(step);
  scope_.add(step);
  program_.push_back(step);
  inside_ = scope_.body_is_open() && (inside_ || !step.inside);
  return step.result;
}

void Builder::copy(std::span<const Step> steps, std::vector<Var>& renamed) {
  for (Step step : steps) {
    enter(step.inside);
    const Action& action = catalogue_.actions[step.action];
    bool complete = true;
    for (size_t i = 0; i < action.params.size(); ++i) {
      const Param& param = action.params[i];
      int16_t& arg = step.args[i];
      if (!param.is_handle()) {
        if (arg < 0 || !param.choices[arg].enabled) arg = pick_choice(param);
        continue;
      }
      const bool chosen_anew = arg == kNoVar;
      if (!chosen_anew) arg = static_cast<size_t>(arg) < renamed.size() ? renamed[arg] : kNoVar;
      if (!usable(param, arg)) arg = is_drop(action) && !chosen_anew ? kNoVar : pick(param);
      complete = complete && arg != kNoVar;
    }
    const Var original = step.result;
    const Var result = complete && consider(step) != Outlook::kPointless ? append(step) : kNoVar;
    if (original == kNoVar) continue;
    renamed.resize(std::max<size_t>(renamed.size(), original + 1), kNoVar);
    renamed[original] = result;
  }
}

Var Builder::add_example(ExampleId example, Var var) {
  std::vector<Var> renamed;
  const bool inside = inside_;
  Program steps = example_program(catalogue_, example);
  for (Step& step : steps) step.inside = inside;
  copy(steps, renamed);
  return var != kNoVar && var < std::ssize(renamed) ? renamed[var] : kNoVar;
}

bool Builder::supply(const Param& param, int depth) {
  for (int attempt = 0; attempt < 3 && pick(param) == kNoVar; ++attempt) {
    if (depth >= kDeepestSupply) return false;
    // Where nobody wrote an action that gives the type, chance would seldom fill one.
    if (!param.types.empty() && menus_.written_for[param.types[0]].empty()) {
      const std::vector<Specimen>& known = menus_.specimens[param.types[0]];
      if (!known.empty() && !random_.one_in(4))
        add_example(known[random_.below(known.size())].example);
      if (pick(param) != kNoVar) return true;
    }
    const Menu& menu = param.types.empty()
                           ? menus_.giving_any
                           : menus_.giving[param.types[random_.below(param.types.size())]];
    if (menu.empty()) continue;
    // Best is an action that has its operands already; any other may lead in a circle.
    ActionId action = menu.draw(random_);
    const auto ready = [&](const Param& p) { return !p.is_handle() || pick(p) != kNoVar; };
    for (int draws = 0; draws < 8; ++draws) {
      if (std::ranges::all_of(catalogue_.actions[action].params, ready)) break;
      action = menu.draw(random_);
    }
    add_action(action, kNoVar, depth + 1);
  }
  return pick(param) != kNoVar;
}

bool Builder::add_action(ActionId action, Var subject, int depth, std::optional<size_t> turn) {
  const std::vector<Param>& params = catalogue_.actions[action].params;
  for (const Param& param : params)
    if (param.is_handle() && !supply(param, depth)) return false;

  const bool wants_risk = depth == 0 && !turn && random_.one_in(2);
  std::optional<Step> best;
  for (int attempt = 0; attempt < 4; ++attempt) {
    Step step{.action = action};
    bool placed = false;
    for (size_t i = 0; i < params.size(); ++i) {
      const bool place = usable(params[i], subject) && (!placed || random_.one_in(4));
      placed = placed || place;
      if (!params[i].is_handle())
        step.args[i] =
            turn && attempt == 0 ? *turn % params[i].choices.size() : pick_choice(params[i]);
      else
        step.args[i] = place ? subject : pick(params[i]);
    }
    const Outlook outlook = consider(step);
    if (outlook == Outlook::kPointless || (depth > 0 && outlook == Outlook::kRisky)) continue;
    best = step;
    if (outlook == Outlook::kPlain) last_plain_ = action;
    if (!wants_risk || outlook == Outlook::kRisky) break;
  }
  if (best) append(*best);
  return best.has_value();
}

void Builder::add(ActionId action) {
  if (inside_ && random_.one_in(3)) enter(false);
  add_action(action, kNoVar, 0);
}

bool Builder::add_in_turn(ActionId action, size_t first_choice) {
  if (const Action& known = catalogue_.actions[action];
      known.discovered && known.example != kNoExample) {
    if (!program_.empty() &&
        program_.size() + example_program(catalogue_, known.example).size() > kLongest)
      return false;
    add_example(known.example);
    return true;
  }
  size_t turns = 1;
  for (const Param& param : catalogue_.actions[action].params)
    turns = std::clamp(param.choices.size(), turns, kMostTurns);
  if (program_.size() + turns + kDeepestSupply > kLongest) return false;
  for (size_t turn = 0; turn < turns; ++turn) add_action(action, kNoVar, 0, first_choice + turn);
  return true;
}

void Builder::use(Var subject) {
  if (!usable(Param{}, subject)) return;
  const TypeId type = scope_.type_of(subject);
  const Menu& menu =
      menus_.written_for[type].empty() ? menus_.taking[type] : menus_.written_for[type];
  if (!menu.empty()) add_action(menu.draw(random_), subject, 0);
}

void Builder::release(Var var) {
  if (!catalogue_.drop || !usable(Param{}, var)) return;
  if (Step step{.action = *catalogue_.drop, .args = {var}}; consider(step) != Outlook::kPointless)
    append(step);
}

// From the last, so that each step still has its operands.
void Builder::revisit(size_t steps) {
  while (steps-- > 0) {
    Step step = program_[steps];
    const Var old = step.result;
    use(old);
    enter(false);
    bool is_complete = old != kNoVar;
    for_each_operand(catalogue_, step, [&](Var var) { is_complete &= usable(Param{}, var); });
    if (!is_complete || consider(step) == Outlook::kPointless) continue;
    const Var again = append(step);
    release(old);
    use(again);
  }
}

void Builder::try_out(ActionId action) {
  size_t scenery = 0;
  last_plain_.reset();
  for (int attempt = 0; attempt < kAttemptsToSucceed && last_plain_ != action; ++attempt) {
    advisor_.rewind();
    scope_ = Scope(catalogue_);
    program_.clear();
    inside_ = false;
    for (int made = 0; made < kBystanders && !menus_.giving_any.empty(); ++made)
      add_action(menus_.giving_any.draw(random_), kNoVar, 1);
    enter(false);
    scenery = program_.size();
    add_in_turn(action, random_.below(kLongest));
  }
  if (program_.empty()) return;
  const Step last = program_.back();
  enter(false);
  // The one left alive is the result, or else an operand, which the action may have moved.
  Var survivor = last.result;
  if (survivor == kNoVar ? random_.one_in(3) : random_.one_in(4))
    for_each_operand(catalogue_, last, [&](Var var) { survivor = var; });
  if (survivor == kNoVar || random_.one_in(6)) return revisit(scenery);
  isolate(survivor);
  for (int uses = 0; uses < kUsesAlone; ++uses) use(survivor);
}

void Builder::isolate(Var subject) {
  enter(false);
  for (Var var = scope_.size(); var-- > 0;)
    if (var != subject) release(var);
}

void Builder::add_random(Var subject) {
  if (inside_ && random_.one_in(3)) enter(false);
  const Menu& menu = scope_.holds(subject) ? menus_.taking[scope_.type_of(subject)] : menus_.all;
  for (int attempt = 0; attempt < 6 && !menu.empty() && program_.size() < longest_; ++attempt)
    if (add_action(menu.draw(random_), subject, 0)) return;
}

}  // namespace dangle
