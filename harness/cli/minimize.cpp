// dangle minimize: the smallest script that fails with the same cause.
#include <fmt/core.h>

#include <memory>

#include "cli/confinement.h"
#include "cli/target_options.h"
#include "diagnose/replay.h"
#include "repro/reduce.h"
#include "stress/reduce.h"
#include "stress/rerun.h"

namespace dangle {
namespace {

class Minimize {
 public:
  std::vector<Option> options() {
    std::vector<Option> options{
        {"file",
         "FILE",
         "A script, issue, finding's folder or program; - for standard input",
         &file_,
         {},
         true},
        {"-o,--output", "SCRIPT", "Where to write the result", &output_, {}, true},
        {"--python", "EXE", "The build's interpreter (default: dangle's own)", &python_},
        {"--package", "NAME", "The package (default: all that the script imports)", &package_},
        {"--pytest", "", "Write the result as a pytest regression test", &as_test_},
        {"--time", "SECONDS", "Stop with the smallest so far (default: 300)", &seconds_},
    };
    confinement_.add_to(options);
    return options;
  }

  int run() const {
    confinement_.check();
    check_output();
    Input input = read_input(file_, "");
    if (input.stored && input.text.starts_with(kWholeCommandMark))
      return reduce_whole_command(*input.stored);
    const Target target = input.form == Input::Form::kProgram && package_.empty()
                              ? open_default(python_)
                              : open_for_script(python_, package_);
    if (input.form == Input::Form::kProgram) {
      const std::optional<Finding> finding =
          replay_program(confinement_.confined(target), input.text);
      if (!finding) return nothing_to_reduce("the program ran to its end");
      input = {.label = input.label, .name = "repro.py", .text = finding->script};
    }
    const std::vector<PastedScript> scripts = scripts_in(input, target);
    if (scripts.empty()) throw Error(fmt::format("{} holds no script to reduce", input.label));

    const Sandbox sandbox = confinement_.open(target);
    const Outcome outcome = reproduce_any(sandbox, scripts, confinement_.pressure);
    if (outcome.state == Outcome::State::kCannotRun) {
      throw Error("the script cannot run: " + outcome.reason);
    }
    if (!outcome.finding) return nothing_to_reduce(outcome.reason);
    fmt::print(stderr, "Reducing {}\n", one_line(outcome.finding->title));
    write(*outcome.finding);
    // Each step is written, so that an interrupt loses nothing.
    const Reduction result =
        reduce(sandbox, outcome, confinement_.pressure, seconds_, [&](const Reduction& step) {
          write(step.finding);
          fmt::print(stderr, "  run {}: {} statements, {} bytes\n", step.runs, step.statements,
                     step.finding.script.size());
        });

    // The result's own rate and native frames.
    const Outcome last =
        reproduce(sandbox, {result.finding.script, "repro.py"}, confinement_.pressure);
    fmt::print("{}\nReduced from {} statements to {} in {} runs{}: {}\n",
               describe(last.finding.value_or(result.finding), true, Palette(1)),
               result.statements_before, result.statements, result.runs,
               result.finished ? "" : ", when the time ran out", output_);
    return 1;
  }

 private:
  // The command itself cannot be confined, and the finding's folder may be a stranger's.
  int reduce_whole_command(const Finding& finding) const {
    StressOptions options = options_that_rerun(finding.script);
    options.likely_package = kDefaultPackage;
    const std::string& mode = confinement_.sandbox.mode;
    if (mode == "require" || (mode == "auto" && !is_vouched_for(finding.script)))
      throw Error(fmt::format(
          "this finding needs its whole command to be run again, outside any sandbox{}. Read its "
          "repro.py, and give --sandbox off if you trust it",
          mode == "auto" ? ", and it was not made by you on this machine" : ""));
    const Reduced reduced =
        reduce_command(options, finding, {seconds_, confinement_.sandbox, confinement_.pressure},
                       [&](const Finding& smaller) { write(smaller); });
    if (!reduced.fails) return nothing_to_reduce(reduced.how);
    fmt::print("{}\n{}: {}\n", describe(reduced.finding, true, Palette(1)), reduced.how, output_);
    return 1;
  }

  void check_output() const {
    std::error_code ignored;
    const fs::path folder = fs::absolute(output_).parent_path();
    if (fs::equivalent(file_, output_, ignored)) {
      throw Error("-o names the input itself; give another file, so that the original is kept");
    }
    if (fs::is_directory(output_, ignored) || !fs::is_directory(folder, ignored)) {
      throw Error(fmt::format("cannot write {}; give -o a file in a folder that exists", output_));
    }
  }

  void write(const Finding& finding) const {
    write_file(output_, as_test_ ? regression_test(finding) : finding.script);
  }

  static int nothing_to_reduce(const std::string& reason) {
    fmt::print("Does not fail, so nothing was written: {}\n", reason);
    return 0;
  }

  std::string file_, output_, python_, package_;
  bool as_test_ = false;
  double seconds_ = 300;
  Confinement confinement_;
};

Command make() {
  const auto minimize = std::make_shared<Minimize>();
  return {"minimize", "Reduce a failing script, keeping its cause",
          "  dangle minimize crash.py --python env/bin/python -o small.py\n"
          "  dangle minimize issue.md --package mlir --pytest -o test_issue.py",
          minimize->options(), [minimize] { return minimize->run(); }};
}

const Registration registration(make);

}  // namespace
}  // namespace dangle
