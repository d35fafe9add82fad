// The memory that a driver shares with its worker. It outlives a crash, and so tells where it was.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <span>
#include <string_view>

#include "ownership/ownership.h"
#include "program/script.h"

namespace dangle {

// Descriptors in the fork server and its workers; inside/server.py knows them too.
enum ServerDescriptor { kChannelMemory = 3, kSpawnRequests = 4, kRunRequests = 5, kReplies = 6 };

struct Reply {
  enum What : int { kReady, kSpawned, kFinished, kDied } what;
  int value;  // The worker's process id, or its wait status.
};

template <size_t kCapacity>
struct Text {
  uint16_t size;
  std::array<char, kCapacity> bytes;

  void append(std::string_view text) { size += text.copy(&bytes[0] + size, kCapacity - size); }
  void assign(std::string_view text) {
    size = 0;
    append(text);
  }
  // A worker with a corrupt heap can write anything here.
  std::string_view view() const { return {bytes.data(), std::min<size_t>(size, kCapacity)}; }
};

template <typename T, size_t kCapacity>
struct List {
  uint32_t size;
  std::array<T, kCapacity> items;

  T* add() { return size < kCapacity ? &items[size++] : nullptr; }
  std::span<const T> view() const { return {items.data(), std::min<size_t>(size, kCapacity)}; }
};

constexpr size_t kMaxCauses = 4096;
constexpr size_t kMaxActions = 32768;
using CauseText = Text<400>;

struct RunOptions {
  bool batched = true;         // The fence protects freed memory between steps, not at once.
  bool page_for_each = false;  // When batched: Python's small objects too are protected.
  bool avoid = true;           // Leave out steps that have a known cause among their suspects.
  bool measure = false;        // Repeat the program while reference counts or the heap drift.
  bool measure_new = false;    // Do so only if it makes a call that has not been measured yet.
  bool abandon = false;        // Release nothing at the end: the worker will be killed.
  bool relay = false;      // Reusable results may come from earlier programs, and go to later ones.
  bool self_test = false;  // Read freed memory instead, which the detector must notice.
  // What it frees is protected at once, and the trace notes which variables point there.
  int16_t watched_step = -1;
  uint32_t counted = 0;            // The first steps, which count in the tally.
  std::bitset<kMaxSteps> skipped;  // Steps that are not to run.
};

struct SharedSuspect {
  Rank rank;
  bool misuse;
  CauseText cause;
};

struct Trace {
  std::atomic<uint32_t> heartbeat;
  int step;
  bool exiting;     // The interpreter is shutting down, on purpose.
  bool worn;        // The worker should be replaced.
  int body_ran_in;  // The step during which a body last ran; -1 if none did.
  int slow_step;    // The first that took as much CPU time as a few forks; -1 if none did.
  std::array<StepState, kMaxSteps> outcomes;
  std::array<float, kMaxSteps> seconds;  // On the wall clock, in the program's first run.
  List<Var, kMaxSteps> dangling;
  List<SharedSuspect, 48> of_step, damage;

  Text<16> violation;  // The kind of failure that an oracle saw; empty if none did.
  Check::Form check_form;
  Var check_other;
  Text<600> check_python;
  Text<200> check_message;
};

struct Tally {
  uint64_t steps, skipped, avoided;
  std::array<std::array<std::array<uint64_t, kMaxGridDeaths>, kMaxGridHandles>, kMaxGridUses> grid;
  std::array<bool, kMaxActions> reached;
};

struct Coverage {
  alignas(64) std::array<uint8_t, 1 << 16> lifetime;
  std::array<uint8_t, 1 << 15> native;  // Edges if instrumented; else allocating and freeing sites.
};

// Valid when filled with zeros.
struct Channel {
  RunOptions options;
  List<Step, kMaxSteps> program;
  List<uint64_t, kMaxCauses> known;  // Hashes of causes, sorted.
  List<Step, 1024> compiled;         // By the present fork. The server compiles them for the next.
  std::array<bool, 1 << 18> steady;  // By a hash: the calls of programs in which nothing drifted.
  Trace trace;
  Tally tally;
  Coverage coverage;
};

}  // namespace dangle
