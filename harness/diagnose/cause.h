// The cause of a failure in Python code that dangle did not write, read from its three lines.
#pragma once

#include <string>
#include <string_view>

#include "findings/finding.h"

namespace dangle {

// What ended an object's life.
enum class Freeing { kUnknown, kDrop, kErase, kPass, kSymbolTable };

// From the freeing line, or from its native frames where there is no line. `script` is the whole
// source, if it is at hand: it tells what a line such as `callback()` calls.
Freeing freeing_of(const Failure& failure, std::string_view script = {});

// The call or attribute that a line is about: "type" for `print(value.type)`, "run" for
// `passes.run(module.operation)`, "print" for `str(op)`, and "release" for `del op`. Variable names
// play no part. Empty if the line has none.
std::string use_in(std::string_view source);

// Sets failure, cause, id, title and verdict. The cause, such as "use-after-free: type after
// erase", survives renaming variables and moving lines. If `script` opens with the comments
// `# cause: TEXT` and `# verdict: WORD`, as those of `dangle fuzz` do, they count instead.
Finding diagnose(const Failure& failure, std::string_view script = {});

// The cause as the three lines give it, whatever the script's comments say.
std::string derived_cause(const Failure& failure, std::string_view script = {});

// The text of the opening comment `# KEY: TEXT`; empty if the script has none.
std::string declared(std::string_view script, std::string_view key);

// A sentence or two on what happened, and on why the verdict is what it is.
std::string explain(const Finding& finding);

}  // namespace dangle
