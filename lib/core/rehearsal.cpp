// Decides how much IR the helper gets and for how long, and remembers what it said.
#include "core/rehearsal.h"

#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "core/context.h"
#include "core/helper_process.h"
#include "core/snapshot.h"
#include "core/text.h"
#include "llvm/ADT/StringExtras.h"

namespace safe_mlir::core {
namespace {

using native::Digest;
using native::digestOf;
using native::Reach;
using native::Snapshot;

constexpr const char* kDeadlineVariable = "SAFE_MLIR_DEADLINE";

// A table of fixed size, in which a new verdict takes the place of whichever shares its slot.
class Memory {
 public:
  std::optional<Verdict> find(const Digest& key) const {
    const Slot& slot = slots_[key[0] % slots_.size()];
    return slot.key == key ? std::optional(slot.verdict) : std::nullopt;
  }

  Verdict keep(const Digest& key, Verdict verdict) {
    // The next call may have a later deadline.
    if (verdict != Verdict::Exhausted) slots_[key[0] % slots_.size()] = {key, verdict};
    return verdict;
  }

 private:
  struct Slot {
    Digest key;
    Verdict verdict;
  };
  std::array<Slot, size_t{1} << 15> slots_;
};

Memory memory;

// Canonicalization uses the patterns of every dialect that is loaded, and a pass aborts if it
// builds an operation of one that is not.
bool dependsOnDialects(Task task) { return task >= Task::RunPipeline; }

bool readsOnlyItsOperation(Task task) {
  return task == Task::InferTypes || task == Task::InferShapes || task == Task::FillRegion;
}

double deadlineOf(const Job& job, const Snapshot* snapshot, size_t bytes) {
  if (const char* text = std::getenv(kDeadlineVariable)) {
    double seconds = 0;
    if (!llvm::to_float(text, seconds) || !(seconds > 0 && seconds <= 1e6)) {
      throw std::invalid_argument(std::string(kDeadlineVariable) +
                                  " must be a number of seconds, above 0 and 1000000 at most");
    }
    return seconds;
  }
  const double forSize = (snapshot ? 0.01 * snapshot->operationCount() : 0) + (1e-5 * bytes);
  if (job.mayTakeLong) return 60 + (10 * forSize);
  // Folding such a cycle is the usual way never to end.
  return (snapshot && snapshot->usesLaterResults() ? 0.5 : 5) + forSize;
}

class Rehearsal {
 public:
  Rehearsal(MlirContext context, const Job& job, Answer* answer)
      : context_(*Context::find(context)), job_(job), answer_(answer) {}

  Verdict recallOrAsk(const Snapshot* snapshot) {
    std::string common(bytesOf(job_.task));
    common += bytesOf(job_.settings);
    common += bytesOf(context_.isExtended);
    for (const std::string_view text : job_.texts) common += bytesOf(digestOf(text));
    if (dependsOnDialects(job_.task)) common += native::loadedDialects(context_.raw());
    if (!snapshot) return recallOrAsk(digestOf(common), nullptr, {});

    // Addresses identify attributes only in one context. Their contents do in any, but cost more.
    std::string local = common;
    local += bytesOf(context_.serial());
    local += bytesOf(snapshot->digest());
    const Digest key = digestOf(local);
    if (const std::optional<Verdict> known = recall(key)) return *known;
    const std::string attributes = snapshot->attributes();
    common += bytesOf(digestOf(snapshot->structure()));
    common += bytesOf(digestOf(attributes));
    return memory.keep(key, recallOrAsk(digestOf(common), snapshot, attributes));
  }

 private:
  // Answers are not kept.
  std::optional<Verdict> recall(const Digest& key) const {
    const std::optional<Verdict> known = memory.find(key);
    return known && answer_ && hasAnswer(job_.task, *known) ? std::nullopt : known;
  }

  Verdict recallOrAsk(const Digest& key, const Snapshot* snapshot, std::string_view attributes) {
    if (const std::optional<Verdict> known = recall(key)) return *known;
    const std::string dialects = native::loadedDialects(context_.raw());
    std::vector<std::string_view> parts{dialects, snapshot ? snapshot->structure() : "",
                                        attributes};
    size_t bytes = attributes.size();
    for (const std::string_view text : job_.texts) bytes += parts.emplace_back(text).size();
    std::string packed;
    const Verdict verdict = askHelper(
        {job_.task, deadlineOf(job_, snapshot, bytes), job_.settings, context_.isExtended}, parts,
        packed);
    if (answer_) *answer_ = unpack(packed);
    return memory.keep(key, verdict);
  }

  Context& context_;
  const Job& job_;
  Answer* answer_;
};

}  // namespace

Verdict rehearse(MlirContext context, const Job& job, Answer* answer) {
  Rehearsal rehearsal(context, job, answer);
  if (job.operations.empty()) return rehearsal.recallOrAsk(nullptr);
  const bool isAlone = readsOnlyItsOperation(job.task) && job.operations.size() == 1;
  const Snapshot part(job.operations, isAlone ? Reach::Alone : Reach::Near);
  const Verdict verdict = rehearsal.recallOrAsk(&part);
  const bool failed = verdict == Verdict::Refused || verdict == Verdict::Crashed;
  if (!failed || !part.isPartial()) return verdict;
  // The failure may be due to what was left out, such as a symbol.
  const Snapshot whole(job.operations, Reach::Whole);
  return rehearsal.recallOrAsk(&whole);
}

void emitDiagnostics(MlirContext context, const Answer& answer) {
  std::vector<Diagnostic> diagnostics;
  {
    const Capture silence(context);
    for (size_t i = 0; i < answer.size(); i += 3) {
      const auto severity = static_cast<MlirDiagnosticSeverity>(answer[i].front());
      const MlirAttribute at = mlirAttributeParseGet(context, stringRef(answer[i + 1]));
      const MlirLocation location =
          at.ptr ? mlirLocationFromAttribute(at) : mlirLocationUnknownGet(context);
      const bool isNote = severity == MlirDiagnosticNote && !diagnostics.empty();
      (isNote ? diagnostics.back().notes : diagnostics)
          .push_back({severity, location, answer[i + 2]});
    }
  }
  for (const Diagnostic& diagnostic : diagnostics) native::emit(diagnostic);
}

std::string complaint(Verdict verdict) {
  if (verdict == Verdict::Crashed) return "crashes MLIR";
  if (verdict == Verdict::Unreadable) {
    return "cannot be tried safely, since MLIR cannot read back one of the types or attributes";
  }
  return std::string("does not end within the limits of time and memory (") + kDeadlineVariable +
         " sets the time)";
}

}  // namespace safe_mlir::core
