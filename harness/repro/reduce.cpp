#include "repro/reduce.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "diagnose/derive.h"
#include "support/error.h"
#include "support/usage.h"

namespace dangle {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMostTries = 8;

// Talks to dangle.reduce, in one line of JSON each way.
class Proposer {
 public:
  Proposer(const Target& target, const std::string& script) {
    Launch launch = own_module("dangle.reduce", target);
    launch.argv.push_back(scratch_.path() / "repro.py");  // Its bytes need not be UTF-8.
    write_file(launch.argv.back(), script);
    launch.descriptors = {{0, to_.reader.get()}, {1, from_.writer.get()}};
    process_.emplace(launch);
    to_.reader = {};
    from_.writer = {};
  }

  Json ask(const Json& message) {
    to_.writer.write_all(message.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
    std::string line;
    std::array<char, 1 << 16> chunk;
    while (!line.ends_with('\n')) {
      const ssize_t size = read(from_.reader.get(), chunk.data(), chunk.size());
      if (size < 0 && errno == EINTR) continue;
      if (size <= 0) throw Error("the script reducer stopped; its error is above");
      line.append(chunk.data(), size);
    }
    return Json::parse(line);
  }

 private:
  ScratchFolder scratch_;
  Pipe to_, from_;
  std::optional<Process> process_;
};

int line_in_script(const std::optional<Site>& site) {
  return site && site->file.ends_with("repro.py") ? site->line : 0;
}

}  // namespace

Reduction reduce(const Sandbox& sandbox, const Outcome& failing, const Pressure& pressure,
                 double seconds, const std::function<void(const Reduction&)>& on_smaller) {
  const double start = now();
  const Finding& original = *failing.finding;
  // A flaky failure gets as many chances as make a miss unlikely.
  const int tries =
      original.flaky() ? std::min(kMostTries, 2 * original.runs / original.failures) : 1;
  ScriptOptions options{.detectors = failing.detectors, .seconds = pressure.seconds};
  Reduction best{.finding = original};
  std::string goal;

  Proposer proposer(sandbox.target(), original.script);
  // The first proposal is the whole script in the reducer's own layout. That can join the lines of
  // a statement, so its run sets the goal.
  Json proposal = proposer.ask(Json::object());
  best.statements = best.statements_before = proposal.at("statements");
  while (proposal.contains("script") && now() - start < seconds) {
    const std::string script = proposal.at("script");
    const double before = now();
    std::optional<Failure> failure;
    options.symbolize = goal.empty();
    for (int i = 0; i < tries && !failure; ++i, ++best.runs) {
      failure = sandbox.run(script, options).failure;
    }
    if (goal.empty()) {
      if (!failure || diagnose(*failure).failure.kind != original.failure.kind) {
        throw Error("the script fails too rarely to reduce; try again with a higher --runs");
      }
      goal = derive(*failure).cause.signature();
      // Removing a statement can make a loop endless.
      options.seconds = std::min(pressure.seconds, 1 + 3 * (now() - before));
    }
    Json reply{{"fails", failure && derive(*failure).cause.signature() == goal}};
    if (reply["fails"]) {
      const Sites& sites = failure->sites;
      reply["lines"] = {line_in_script(sites.allocated), line_in_script(sites.freed),
                        line_in_script(sites.used)};
      best.finding.failure = *failure;
      best.finding.script = script;
      best.statements = proposal.at("statements");
      on_smaller(best);
    }
    proposal = proposer.ask(reply);
  }
  best.finished = !proposal.contains("script");
  return best;
}

}  // namespace dangle
