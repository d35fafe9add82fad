// What every thunk leads to: notes the call and its objects, and makes it.
#include "tap/calls.h"

#include <algorithm>
#include <utility>

#include "fence/basics.h"
#include "tap/arguments.h"
#include "tap/observer.h"
#include "tap/tap.h"
#include "tap/threads.h"

namespace tap {
namespace {

using fence::Locked;

constexpr size_t kMostItems = 4096, kMostItemsGiven = 8;
constexpr int kDeepestResult = 3;
constexpr uint32_t kStudiedResults = 32, kStudiedOneIn = 512;

std::array<Call, 1 << 15> calls;
size_t call_count = 0, first_call = 0;

bool is_singleton(Object object) {
  return object == api.none || object == api.yes || object == api.no;
}

bool is_immortal(Object object) { return references_to(object) >= 1 << 30; }

// Without the GIL, another thread may change a list or a dictionary while it is read.
bool may_look_inside(Object object) {
  return has_gil() || flags_of(object) & kIsTuple || is_only_thread();
}

// A freed object may be only poisoned. Its use must then fail while the call is still to blame.
void touch_type_of(Object object) {
  [[maybe_unused]] const volatile uint64_t flags = flags_of(object);
}

struct Operands {
  std::array<Sighting, kMaxOperands> seen;
  uint8_t count = 0, given = 0;

  void add(Object value, bool is_item) {
    const uint64_t flags = flags_of(value);
    if (flags & (kIsText | kIsBytes)) given |= kGivenText;
    if (value == api.none) {
      given |= kGivenNone;
    } else if (flags & kIsInt || type_of(value) == api.float_type) {
      given |= kGivenNumber;
    } else if (count < kMaxOperands && !(is_item && flags & kIsText)) {
      seen[count++] = Sighting(value, false);
    }
  }

  // Items come last, so that they cannot crowd out an argument.
  explicit Operands(const Arguments& arguments, bool without_first) {
    arguments.for_each([&](Object, Object value) {
      if (!std::exchange(without_first, false)) add(value, false);
    });
    for (size_t i = 0, whole = count; i < whole; ++i) {
      if (!may_look_inside(seen[i].address)) continue;
      const std::span<const Object> items = items_of(seen[i].address);
      for (const Object item : items.first(std::min(items.size(), kMostItemsGiven)))
        if (item) add(item, true);
    }
  }
};

void give(Record& record, const Call& call, size_t first_source) {
  record.giver = call.entry;
  record.given_in = call.began;
  record.has_receiver = call.has_receiver && first_source == 0;
  record.kept_sources = call.kept >> first_source;
  set_sources(record, std::span(call.operands).first(call.count).subspan(first_source));
}

bool was_passed_to(const Call& call, Object object) {
  const Locked locked;
  return std::ranges::any_of(std::span(call.operands).first(call.count), [&](ObjectId id) {
    const Record* record = find_record(id);
    return record && record->address == object;
  });
}

ObjectId note_result(Object result, const Call& call, int depth) {
  if (is_singleton(result) || type_of(result) == api.float_type) return 0;
  const uint64_t flags = flags_of(result);
  if (depth > 0 && flags & (kIsInt | kIsText | kIsBytes) && !was_passed_to(call, result)) return 0;
  if (depth < kDeepestResult && may_look_inside(result)) {
    // Naming a type runs Python code, which may change a list.
    for (size_t at = 0; at < std::min(items_of(result).size(), kMostItems); ++at)
      if (const Object item = items_of(result)[at]) note_result(item, call, depth + 1);
    Object value = nullptr;
    for (ssize_t at = 0; flags & kIsDict && std::cmp_less(at, kMostItems) &&
                         api.next_item(result, &at, nullptr, &value);)
      note_result(value, call, depth + 1);
  }
  const Sighting seen(result, true);
  Entry& entry = entries[call.entry];
  if (!(flags & (kIsInt | kIsText | kIsBytes | kIsList | kIsDict))) {
    ++entry.results;
    if (entry.results <= kStudiedResults || entry.results % kStudiedOneIn == 0)
      note_handle(result, seen.size);
  }
  const Locked locked;
  Record* record = &record_of(seen);
  const bool is_of_this_call = record->giver && record->given_in >= call.began;
  const bool is_operand = std::ranges::count(call.operands, record->id) > 0;
  if (!is_of_this_call && !is_operand && record->giver && seen.references == 1)
    record = &new_record(seen);
  if (!record->giver && !is_operand) {
    give(*record, call, 0);
    // __new__ leaves the building to __init__, unless it is the call of the class as a whole.
    if (entry.purpose != Purpose::kNew || entry.shape == Shape::kNamedArray)
      record->construction = Construction::kDone;
  } else if (!is_of_this_call) {
    record->returned_by = call.entry;
  }
  return record->id;
}

void note_construction(const Call& call) {
  const Locked locked;
  Record* record = call.has_receiver ? find_record(call.operands[0]) : nullptr;
  if (!record || (call.raised && record->construction == Construction::kDone)) return;
  if (record->construction != Construction::kDone) give(*record, call, 1);
  record->construction = call.raised ? Construction::kRaised : Construction::kDone;
}

// An operand that has died meanwhile must not be read.
void compare_references(Call& call, const Operands& operands) {
  const Locked locked;
  for (size_t i = 0; i < call.count; ++i) {
    Record* record = find_record(call.operands[i]);
    if (!record) continue;
    const int64_t change =
        record->died ? -1 : references_to(record->address) - operands.seen[i].references;
    if (change > 0) call.kept |= 1 << i;
    if (change < 0) record->released_by = call.entry;
  }
}

void* make_instance(const Entry& entry, const std::array<void*, 5>& raw) {
  const Running outer = running;
  if (!is_in_native_call()) running = {.is_active = true};
  void* made = entry.original(raw[0], raw[1], raw[2], raw[3], raw[4]);
  running = outer;
  // So that one which no entry point ever sees is known as it dies.
  if (made && !outer.is_active) {
    const Sighting seen(static_cast<Object>(made), false);
    const Locked locked;
    record_of(seen);
  }
  return made;
}

bool has_failed(const Entry& entry, void* result) {
  return entry.returns_status
             ? static_cast<int>(reinterpret_cast<intptr_t>(result)) == -1 && api.error_occurred()
             : result == nullptr;
}

// Also gives the call's `place` in the log.
Call begin(EntryId id, const Arguments& arguments, const Operands& operands, size_t& place) {
  const Entry& entry = entries[id];
  Call call{.outer = running.call,
            .entry = id,
            .thread = thread_number,
            .count = operands.count,
            .given = operands.given};
  call.has_receiver = entry.owner && call.count > 0 &&
                      operands.seen[0].address == arguments.first() &&
                      api.is_subtype(type_of(arguments.first()), entry.owner);
  const Locked locked;
  for (size_t i = 0; i < call.count; ++i) call.operands[i] = record_of(operands.seen[i]).id;
  call.began = last_call_tick = ++ticks;
  place = call_count++ % calls.size();
  calls[place] = call;
  __builtin_prefetch(&calls[(place + 2) % calls.size()], 1);
  return call;
}

// Null once it has been written over.
Call* logged(Tick began) {
  for (size_t distance = 0; distance < remembered_calls(); ++distance) {
    Call& call = calls[(call_count - 1 - distance) % calls.size()];
    if (call.began <= began) return call.began == began ? &call : nullptr;
  }
  return nullptr;
}

}  // namespace

size_t remembered_calls() { return std::min(call_count - first_call, calls.size()); }

const Call& call_back(size_t distance) { return calls[(call_count - 1 - distance) % calls.size()]; }

void note_refusal() {
  if (Call* call = logged(running.call)) call->was_refused = true;
}

void forget_calls() {
  first_call = call_count;
  forget_objects();
}

}  // namespace tap

using namespace tap;

extern "C" [[gnu::used, gnu::visibility("hidden")]] void* dangle_tap_call(void* a, void* b, void* c,
                                                                          void* d, void* e,
                                                                          EntryId id) {
  if (entries[id].is_shared) {
    const EntryId named = entry_of_callable(static_cast<Object>(a));
    if (!named) return entries[id].original(a, b, c, d, e);
    id = named;
  }
  Entry& entry = entries[id];
  const std::array raw = {a, b, c, d, e};
  if (entry.purpose == Purpose::kMake) return make_instance(entry, raw);

  // What one binding asks of another is part of its own call, whether or not the other is tapped.
  if (running.call && running.frame_slot && is_in_native_call() && !is_exiting)
    return entry.original(a, b, c, d, e);

  if (is_free_threaded()) number_thread();
  give_way();
  const Arguments arguments(entry, raw);
  warn_observer(id, arguments);
  const Operands operands(arguments, entry.purpose == Purpose::kNew);
  const std::array singletons = {references_to(api.none), references_to(api.yes),
                                 references_to(api.no)};
  size_t place = 0;
  Call call = begin(id, arguments, operands, place);

  const Running outer = running;
  const void* const* frame_slot = fence::current_frame_slot();
  running = {call.began, id, true, frame_slot, frame_slot ? *frame_slot : nullptr};
  void* result = entry.original(a, b, c, d, e);
  if (is_free_threaded() && result && !entry.returns_status)
    touch_type_of(static_cast<Object>(result));
  call.largest = std::min<size_t>(running.largest, UINT32_MAX);
  running = outer;

  call.raised = has_failed(entry, result);
  const auto object = static_cast<Object>(entry.returns_status ? nullptr : result);
  compare_references(call, operands);
  if (object && is_singleton(object) && !is_immortal(object) &&
      references_to(object) <= singletons[object == api.none  ? 0
                                          : object == api.yes ? 1
                                                              : 2]) {
    ++entry.unpaid;
    entry.last_unpaid = fence::current_place();
  }
  if (entry.purpose == Purpose::kInit) note_construction(call);
  if (object) call.result = note_result(object, call, 0);
  {
    const Locked locked;
    call.ended = last_call_tick = ++ticks;
    if (calls[place].began == call.began) {
      call.was_refused = calls[place].was_refused;
      calls[place] = call;
    }
  }
  tell_observer(id, arguments, object, call.raised);
  return result;
}

int dangle_tap_start(int object_size, const char* python_class, const char* on_new_type) {
  if (!find_api(object_size, python_class)) return 0;
  api.retain(on_new_type);
  tap::on_new_type = on_new_type;
  return 1;
}

void dangle_tap_exiting() { is_exiting = true; }

unsigned dangle_tap_calls() { return call_count; }
