// Decides how much IR the helper gets and for how long, and remembers what it said.
#include "core/rehearsal.h"

#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "core/context.h"
#include "core/helper_process.h"
#include "core/snapshot.h"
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
  Rehearsal(MlirContext context, const Job& job) : context_(context), job_(job) {}

  Verdict recallOrAsk(const Snapshot* snapshot) {
    std::string common(bytesOf(job_.task));
    common += bytesOf(job_.settings);
    for (const std::string_view text : job_.texts) common += bytesOf(digestOf(text));
    if (dependsOnDialects(job_.task)) common += native::loadedDialects(context_);
    if (!snapshot) return recallOrAsk(digestOf(common), nullptr, {});

    // Addresses identify attributes only in one context. Their contents do in any, but cost more.
    std::string local = common;
    local += bytesOf(Context::find(context_)->serial());
    local += bytesOf(snapshot->digest());
    const Digest key = digestOf(local);
    if (const std::optional<Verdict> known = memory.find(key)) return *known;
    const std::string attributes = snapshot->attributes();
    common += bytesOf(digestOf(snapshot->structure()));
    common += bytesOf(digestOf(attributes));
    return memory.keep(key, recallOrAsk(digestOf(common), snapshot, attributes));
  }

  Verdict ask(const Snapshot* snapshot, std::string_view attributes, std::string& answer) {
    const std::string dialects = native::loadedDialects(context_);
    std::vector<std::string_view> parts{dialects, snapshot ? snapshot->structure() : "",
                                        attributes};
    size_t bytes = attributes.size();
    for (const std::string_view text : job_.texts) bytes += parts.emplace_back(text).size();
    return askHelper({job_.task, deadlineOf(job_, snapshot, bytes), job_.settings}, parts, answer);
  }

 private:
  Verdict recallOrAsk(const Digest& key, const Snapshot* snapshot, std::string_view attributes) {
    if (const std::optional<Verdict> known = memory.find(key)) return *known;
    std::string unused;
    return memory.keep(key, ask(snapshot, attributes, unused));
  }

  MlirContext context_;
  const Job& job_;
};

}  // namespace

Verdict rehearse(MlirContext context, const Job& job) {
  Rehearsal rehearsal(context, job);
  if (job.operations.empty()) return rehearsal.recallOrAsk(nullptr);
  const Snapshot part(job.operations, readsOnlyItsOperation(job.task) ? Reach::Alone : Reach::Near);
  const Verdict verdict = rehearsal.recallOrAsk(&part);
  if (verdict == Verdict::Passed || verdict == Verdict::Exhausted || !part.isPartial()) {
    return verdict;
  }
  // The failure may be due to what was left out, such as a symbol.
  const Snapshot whole(job.operations, Reach::Whole);
  return rehearsal.recallOrAsk(&whole);
}

Verdict rehearse(MlirContext context, const Job& job, std::string& answer) {
  return Rehearsal(context, job).ask(nullptr, {}, answer);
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
