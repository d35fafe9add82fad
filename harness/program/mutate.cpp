#include "program/mutate.h"

#include <algorithm>
#include <array>

#include "program/text.h"

namespace dangle {
namespace {

constexpr int kCandidates = 4;
constexpr size_t kShortest = 16, kFewWritten = 16;
constexpr size_t kEagerRounds = 3;  // Of tours; later ones are rare.

// Shuffles as it goes, anew in each round.
ActionId in_turn(std::vector<ActionId>& order, size_t turn, Random& random) {
  const size_t at = turn % order.size();
  std::swap(order[at], order[at + random.below(order.size() - at)]);
  return order[at];
}

// One mutation under way: the old steps go through the builder, with a change at `at`.
struct Edit {
  const Catalogue& catalogue;
  Builder& builder;
  Random& random;
  Program steps;
  size_t at;
  std::vector<Var> renamed;

  void copy(size_t begin, size_t end) {
    builder.copy(std::span(steps).subspan(begin, end - begin), renamed);
  }
  void copy_rest(size_t begin = 0) { copy(begin, steps.size()); }
};

void insert(Edit& edit) {
  edit.copy(0, edit.at + 1);
  for (size_t count = 1 + edit.random.below(3); count > 0; --count) edit.builder.add_random();
  edit.copy_rest(edit.at + 1);
}

// Several steps on one variable: the way to end its object's life and then use it.
void use_repeatedly(Edit& edit) {
  edit.copy(0, edit.at + 1);
  const Var subject = edit.builder.any_variable();
  for (size_t count = 1 + edit.random.below(4); count > 0; --count)
    edit.builder.add_random(edit.random.one_in(3) ? kNoVar : subject);
  edit.copy_rest(edit.at + 1);
}

void extend(Edit& edit) {
  edit.at = edit.steps.size() - 1;
  use_repeatedly(edit);
}

void use_alone(Builder& builder, Random& random) {
  const Var subject = builder.any_variable();
  builder.isolate(subject);
  for (size_t count = 1 + random.below(3); count > 0; --count) builder.add_random(subject);
}

void isolate(Edit& edit) {
  edit.copy(0, edit.at + 1);
  use_alone(edit.builder, edit.random);
}

void remove(Edit& edit) {
  const size_t end = std::min(edit.steps.size(), edit.at + 1 + edit.random.below(4));
  edit.steps = without(edit.catalogue, edit.steps, edit.at, end);
  edit.copy_rest();
}

void swap_argument(Edit& edit) {
  Step& step = edit.steps[edit.at];
  if (const size_t count = edit.catalogue.actions[step.action].params.size())
    step.args[edit.random.below(count)] = kNoVar;  // The builder chooses anew.
  edit.copy_rest();
}

// Drops a variable right after its last use, which is as early as it can go.
void drop_early(Edit& edit) {
  const Var victim = edit.steps[edit.at].result;
  const std::optional<ActionId> drop = edit.catalogue.drop;
  if (victim != kNoVar && drop) {
    size_t last_use = edit.at;
    for (size_t i = edit.at; i < edit.steps.size(); ++i)
      for_each_operand(edit.catalogue, edit.steps[i], [&](Var var) {
        if (var == victim && edit.steps[i].action != *drop) last_use = i;
      });
    const Step step{.action = *drop, .inside = edit.steps[last_use].inside, .args = {victim}};
    edit.steps.insert(edit.steps.begin() + last_use + 1, step);
  }
  edit.copy_rest();
}

void use_later(Edit& edit) {
  const size_t to = edit.at + edit.random.below(edit.steps.size() - edit.at);
  Step step = edit.steps[edit.at];
  step.inside = edit.steps[to].inside;
  edit.steps.insert(edit.steps.begin() + to + 1, step);
  if (step.result == kNoVar) edit.steps.erase(edit.steps.begin() + edit.at);
  edit.copy_rest();
}

// Fetches an object again after an upheaval, releases its old handle and uses the new one.
void fetch_again(Edit& edit) {
  const Var renewed = edit.steps[edit.at].result;
  if (renewed == kNoVar) return insert(edit);
  edit.copy(0, edit.at + 1);
  const Var old = edit.renamed[renewed];
  if (edit.catalogue.forget && edit.random.one_in(2))
    edit.builder.add(*edit.catalogue.forget);
  else
    edit.builder.add_random(old);
  edit.copy(edit.at, edit.at + 1);
  edit.builder.release(old);
  edit.builder.add_random(edit.renamed[renewed]);
  edit.copy_rest(edit.at + 1);
}

// Moves the step that follows a body into it.
void move_into_body(Edit& edit) {
  for (size_t i = edit.at; i + 1 < edit.steps.size(); ++i) {
    if (!edit.catalogue.actions[edit.steps[i].action].has_body) continue;
    while (i + 2 < edit.steps.size() && edit.steps[i + 1].inside) ++i;
    edit.steps[i + 1].inside = true;
    edit.copy_rest();
    return;
  }
  insert(edit);
}

struct WeightedEdit {
  void (*apply)(Edit&);
  int weight;
};
constexpr auto kEdits = std::to_array<WeightedEdit>({{insert, 2},
                                                     {use_repeatedly, 2},
                                                     {remove, 2},
                                                     {extend, 1},
                                                     {swap_argument, 1},
                                                     {drop_early, 1},
                                                     {use_later, 1},
                                                     {move_into_body, 1},
                                                     {isolate, 1},
                                                     {fetch_again, 1}});

void apply_any(Edit& edit) {
  int total = 0;
  for (const WeightedEdit& each : kEdits) total += each.weight;
  auto ticket = static_cast<int>(edit.random.below(total));
  for (const WeightedEdit& each : kEdits) {
    ticket -= each.weight;
    if (ticket < 0) return each.apply(edit);
  }
}

}  // namespace

Program Mutator::generate(Random& random) {
  Builder builder(menus_, advisor_, random);
  const std::vector<Specimen>& specimens = menus_.catalogue.specimens;
  if (!specimens.empty() && (menus_.written.size() < kFewWritten || random.one_in(4)))
    builder.add_example(specimens[random.below(specimens.size())].example);
  for (size_t count = 4 + random.below(16); count > 0; --count)
    builder.add_random(random.one_in(2) ? builder.any_variable() : kNoVar);
  if (random.one_in(3)) use_alone(builder, random);
  return builder.finish();
}

Program Mutator::sweep(Random& random) {
  Builder builder(menus_, advisor_, random);
  std::vector<ActionId>& order = menus_.discovered;
  for (size_t tried = 0; tried < std::min(order.size(), Builder::kLongest); ++tried, ++swept_)
    if (!builder.add_in_turn(in_turn(order, swept_, random))) break;
  return builder.finish();
}

Program Mutator::tour(Random& random) {
  Builder builder(menus_, advisor_, random);
  if (toured_ < kEagerRounds * menus_.written.size()) advisor_.spare_no_time();
  builder.try_out(in_turn(menus_.written, toured_++, random));
  return builder.finish();
}

Program Mutator::mutate(const Program& program, Random& random) {
  if (program.empty()) return generate(random);
  // Where no model knows the hazards, the sweeps' own moves are the likeliest to meet one.
  if (!menus_.catalogue.specimens.empty() && program.size() < Builder::kLongest * 2 / 3 &&
      random.one_in(menus_.written.size() < kFewWritten ? 2 : 8)) {
    Builder builder(menus_, advisor_, random);
    std::vector<Var> renamed;
    builder.copy(with_any_probe(repertoire_, program, random), renamed);
    return builder.finish();
  }
  Builder builder(menus_, advisor_, random);
  Edit edit{menus_.catalogue, builder, random, program, random.below(program.size())};
  // Long programs are slow, and find little that short ones do not.
  const bool is_long = program.size() > Builder::kLongest / 2 + random.below(Builder::kLongest / 2);
  (is_long ? remove : apply_any)(edit);
  // A short one spends its time on starting and ending.
  for (size_t size = builder.size(); size < kShortest; ++size)
    builder.add_random(random.one_in(2) ? builder.any_variable() : kNoVar);
  return builder.finish();
}

Program Mutator::cross(const Program& first, const Program& second, Random& random) {
  Builder builder(menus_, advisor_, random);
  std::vector<Var> of_first, of_second;
  builder.copy(std::span(first).first(random.below(first.size() + 1)), of_first);
  builder.copy(std::span(second).last(random.below(second.size() + 1)), of_second);
  return builder.finish();
}

// Making a mutant costs far less than running one, so several are made for each that is run.
Program Mutator::most_novel(const Program& program, const Program& other, Random& random) {
  Program best;
  std::vector<uint64_t> best_trials;
  double best_novelty = -1;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    // libFuzzer asks for a crossover half of the time, which is more than it is worth.
    Program mutant = random.one_in(16)                    ? generate(random)
                     : !other.empty() && random.one_in(5) ? cross(program, other, random)
                                                          : mutate(program, random);
    if (!may_be_slow && is_slow(menus_.catalogue, mutant)) continue;
    double novelty = 0;
    for (const uint64_t trial : advisor_.trials())
      novelty = std::max(novelty, 1.0 / (1 + tried_[trial % tried_.size()]));
    if (novelty <= best_novelty) continue;
    best_novelty = novelty;
    best = std::move(mutant);
    best_trials.assign(advisor_.trials().begin(), advisor_.trials().end());
  }
  for (const uint64_t trial : best_trials)
    if (uint8_t& count = tried_[trial % tried_.size()]; count < UINT8_MAX) ++count;
  return best_novelty < 0 ? generate(random) : best;
}

size_t Mutator::mutate_text(std::string_view text, std::string_view other, std::span<uint8_t> out,
                            unsigned seed) {
  const Catalogue& catalogue = menus_.catalogue;
  Random random(seed);
  const bool sweeps = may_sweep && !menus_.discovered.empty() &&
                      random.one_in(swept_ < 2 * menus_.discovered.size() ? 8 : 128);
  const bool tours = !menus_.written.empty() && !menus_.giving_any.empty() &&
                     random.one_in(toured_ < kEagerRounds * menus_.written.size() ? 3 : 64);
  const Program program = sweeps  ? sweep(random)
                          : tours ? tour(random)
                                  : most_novel(salvage_program(catalogue, text),
                                               salvage_program(catalogue, other), random);
  std::string printed = print_program(catalogue, program);
  if (printed.size() > out.size()) printed.resize(printed.substr(0, out.size()).rfind('\n') + 1);
  std::ranges::copy(printed, out.begin());
  return printed.size();
}

}  // namespace dangle
