#include "fence/learning.h"

#include <array>
#include <cstring>
#include <span>

#include "fence/basics.h"
#include "fence/hook.h"
#include "fence/report.h"

namespace fence::learning {
namespace {

constexpr uint32_t kSampleOps = 32, kOwnCalls = 2, kOftenCalls = 16;

// Open addressing, with no removal. `find` gives null for a new key once the table is half full.
template <typename Value, int kBits>
class Table {
 public:
  struct Entry {
    uintptr_t key;
    Value value;
  };
  Value* find(uintptr_t key, bool add) {
    size_t slot = mix(key) >> (64 - kBits);
    for (; entries_[slot].key; slot = (slot + 1) % entries_.size())
      if (entries_[slot].key == key) return &entries_[slot].value;
    if (!add || used_ >= entries_.size() / 2) return nullptr;
    ++used_;
    entries_[slot].key = key;
    return &entries_[slot].value;
  }
  std::span<Entry> entries() { return entries_; }

 private:
  std::array<Entry, 1 << kBits> entries_;
  size_t used_;
};

// A page for a block of a page wastes nothing; the slabs that hold types and attributes are such.
enum class Choice : uint8_t { kNone, kSlabs, kOwner, kIr };
Table<Choice, 12> chosen;

struct Tally {
  uint32_t calls, dropped, slabs_dropped;
};
struct Origin {
  Tally* tally;
  bool slab;
};
struct Notes {
  Table<Tally, 15> sites;
  Table<Origin, 15> blocks;
  bool dropping;
}* notes;

// Their sites serve the whole process.
bool is_shared_runtime(uintptr_t site) {
  static const char* const python = python_module().path;
  const char* path = module_at(site).path;
  return !path || path == python || std::strstr(path, "/libstdc++.so") ||
         std::strstr(path, "/libc.so") || std::strstr(path, "/ld-linux");
}

Choice choose(Lesson lesson, const Tally& tally, Choice before) {
  // A list that grows is reached only through the IR that holds it, which is fenced.
  const bool regrows = tally.calls > 2 * tally.dropped;
  if (before == Choice::kIr ||
      (lesson == Lesson::kWasIr && tally.dropped >= kSampleOps && !regrows))
    return Choice::kIr;
  if (before == Choice::kOwner) return tally.calls > kOftenCalls ? Choice::kSlabs : before;
  if (lesson != Lesson::kWasOwner || before != Choice::kNone) return before;
  if (tally.dropped && tally.calls <= kOwnCalls) return Choice::kOwner;
  return tally.slabs_dropped ? Choice::kSlabs : before;
}

void conclude(Lesson lesson) {
  for (const auto& [site, tally] : notes->sites.entries()) {
    if (!site) continue;
    const Choice* known = chosen.find(site, false);
    const Choice choice = choose(lesson, tally, known ? *known : Choice::kNone);
    if (choice == Choice::kNone || is_shared_runtime(site)) continue;
    if (Choice* entry = chosen.find(site, true)) *entry = choice;
  }
  if (lesson != Lesson::kWasIr) return;
  for (const auto& entry : chosen.entries())
    if (entry.value == Choice::kIr) return;
  degraded("the fence could not learn where this build allocates IR; use --fence all");
}

}  // namespace

void note_allocation(uintptr_t site, const void* block, size_t size) {
  Tally* tally = notes->dropping ? nullptr : notes->sites.find(site, true);
  if (!tally) return;
  ++tally->calls;
  if (Origin* origin = notes->blocks.find(reinterpret_cast<uintptr_t>(block), true))
    *origin = {tally, size >= kPage};
}

void note_free(const void* block) {
  Origin* origin = notes->blocks.find(reinterpret_cast<uintptr_t>(block), false);
  if (!origin || !origin->tally) return;
  if (notes->dropping) {
    ++origin->tally->dropped;
    origin->tally->slabs_dropped += origin->slab;
  }
  *origin = {};
}

bool is_fenced(uintptr_t site, size_t size) {
  const Choice* choice = chosen.find(site, false);
  return choice && *choice >= (size >= kPage ? Choice::kSlabs : Choice::kOwner);
}

}  // namespace fence::learning

using namespace fence;
using namespace fence::learning;

void dangle_hook_learn(int number) {
  const auto lesson = static_cast<Lesson>(number);
  if (lesson == Lesson::kMaking) {
    notes = reserve<Notes>(1);
    watching = notes != nullptr;
  } else if (watching && lesson == Lesson::kDropping) {
    notes->dropping = true;
  } else if (watching) {
    watching = false;
    conclude(lesson);
    munmap(notes, sizeof(Notes));
  }
}
