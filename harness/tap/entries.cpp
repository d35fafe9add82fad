// Puts a thunk in the place of each function pointer of a binding.
#include "tap/entries.h"

#include <cstdio>

#include "fence/basics.h"
#include "fence/report.h"
#include "tap/objects.h"
#include "tap/tap.h"

// Thunk N passes N as a sixth argument, which no entry point has, and has no frame of its own.
#if defined(__x86_64__)
constexpr size_t kThunkSize = 11;
#define THUNK ".byte 0x41, 0xb9\n .long number\n .byte 0xe9\n .long dangle_tap_call - . - 4\n"
#elif defined(__aarch64__)
constexpr size_t kThunkSize = 8;
#define THUNK "mov w5, #number\n b dangle_tap_call\n"
#endif
asm(".pushsection .text\n .p2align 4\n .hidden dangle_tap_thunks\n dangle_tap_thunks:\n"
    ".set number, 0\n .rept 65536\n" THUNK ".set number, number + 1\n .endr\n .popsection");
extern "C" [[gnu::visibility("hidden")]] const char dangle_tap_thunks[];

namespace tap {
namespace {

// Bits of PyMethodDef::ml_flags.
constexpr int kTakesTuple = 1, kTakesKeywords = 2, kTakesOne = 8, kTakesArray = 0x80,
              kTakesClass = 0x200;
// Past the header: a descriptor's definition, and the function that a slot wrapper calls.
constexpr size_t kDefinition = 24, kWrapped = 32;

struct Slot {
  size_t table;  // The TypeField of the table that holds it; 0 for the type itself.
  size_t offset;
  const char* name;
  Shape shape;
  bool returns_status = false;
  Purpose purpose = Purpose::kCall;
};

using enum Shape;
constexpr auto kSlots = std::to_array<Slot>({
    {0, 72, "__repr__", kNone},
    {0, 104, "__hash__", kNone, true},
    {0, kCallSlot, "__call__", kKeywords},
    {0, 120, "__str__", kNone},
    {0, 184, "__eq__", kComparison},
    {0, 200, "__iter__", kNone},
    {0, 208, "__next__", kNone},
    {0, 280, "__init__", kKeywords, true, Purpose::kInit},
    {kAsMapping, 0, "__len__", kNone, true},
    {kAsMapping, 8, "__getitem__", kOne},
    {kAsMapping, 16, "__setitem__", kTwo, true},
    {kAsSequence, 0, "__len__", kNone, true},
    {kAsSequence, 8, "__add__", kOne},
    {kAsSequence, 24, "__getitem__", kIndex},
    {kAsSequence, 40, "__setitem__", kIndexValue, true},
    {kAsSequence, 56, "__contains__", kOne, true},
    {kAsSequence, 64, "__iadd__", kOne},
    {kAsNumber, 0, "__add__", kOne},
    {kAsNumber, 8, "__sub__", kOne},
    {kAsNumber, 16, "__mul__", kOne},
    {kAsNumber, 24, "__mod__", kOne},
    {kAsNumber, 48, "__neg__", kNone},
    {kAsNumber, 72, "__bool__", kNone, true},
    {kAsNumber, 104, "__and__", kOne},
    {kAsNumber, 112, "__xor__", kOne},
    {kAsNumber, 120, "__or__", kOne},
    {kAsNumber, 152, "__iadd__", kOne},
    {kAsNumber, 160, "__isub__", kOne},
    {kAsNumber, 168, "__imul__", kOne},
    {kAsNumber, 208, "__iand__", kOne},
    {kAsNumber, 216, "__ixor__", kOne},
    {kAsNumber, 224, "__ior__", kOne},
    {kAsNumber, 248, "__truediv__", kOne},
    {kAsNumber, 272, "__matmul__", kOne},
});

// CPython compares slots, so all that held one function get one thunk. Callables that share an
// entry are found here too.
struct Known {
  const void* key;
  EntryId entry;
};
std::array<Known, 2 * kMaxEntries> known;

Known& known_as(const void* key) {
  size_t at = fence::mix(reinterpret_cast<uintptr_t>(key)) >> 47;
  while (known[at].key && known[at].key != key) at = (at + 1) % known.size();
  return known[at];
}

bool is_thunk(const char* function) {
  return static_cast<size_t>(function - dangle_tap_thunks) < kMaxEntries * kThunkSize;
}

bool can_be_tapped(const char* function) {
  return function && !is_thunk(function) &&
         !fence::is_in_python(reinterpret_cast<uintptr_t>(function));
}

// Tables of functions may be constant, and so lie in pages that the loader has closed.
void point_at_thunk(char* place, EntryId entry) {
  if (!entry) return;
  const auto address = reinterpret_cast<uintptr_t>(place);
  const auto* page = reinterpret_cast<const void*>(address & ~(fence::kPage - 1));
  const int access = fence::closed_access_at(address);
  if (access && !fence::set_access(page, fence::kPage, access | PROT_WRITE)) return;
  const char* thunk = dangle_tap_thunks + entry * kThunkSize;
  std::memcpy(place, static_cast<const void*>(&thunk), sizeof thunk);
  if (access) fence::set_access(page, fence::kPage, access);
}

EntryId add(const char* function, const char* name, const char* member, Entry entry) {
  if (entry_count == kMaxEntries) {
    fence::degraded("there are over 65,535 entry points, and findings do not name the last ones");
    return 0;
  }
  std::array<char, 400> whole;
  std::snprintf(whole.data(), whole.size(), "%s%s%s", name, *member ? "." : "", member);
  entry.original = reinterpret_cast<Entry::Function>(const_cast<char*>(function));
  entry.name = fence::keep_name(whole.data());
  entries[entry_count] = entry;
  return entry_count++;
}

void tap_alone(char* place, const char* name, const char* member, const Entry& entry) {
  if (can_be_tapped(field(place, 0)))
    point_at_thunk(place, add(field(place, 0), name, member, entry));
}

void tap_slot(char* place, const char* name, const char* member, const Entry& entry) {
  Known& same = known_as(field(place, 0));
  if (!same.key) {
    const EntryId added = add(field(place, 0), name, member, entry);
    if (added) same = {field(place, 0), added};
  }
  // A linker may give two functions of different kinds one address.
  if (entries[same.entry].shape == entry.shape && entries[same.entry].purpose == entry.purpose &&
      entries[same.entry].returns_status == entry.returns_status)
    point_at_thunk(place, same.entry);
}

char* table_of(char* type, size_t table) {
  return table ? field<char*>(type, api.header + table) : type + api.header;
}

void tap_definition(char* definition, const char* name, Entry entry) {
  const int flags = field<int>(definition, 16);
  if (flags & kTakesClass)
    entry.shape = kClassArray;
  else if (flags & kTakesArray)
    entry.shape = flags & kTakesKeywords ? kNamedArray : kArray;
  else if (flags & kTakesTuple)
    entry.shape = flags & kTakesKeywords ? kKeywords : kTuple;
  else
    entry.shape = flags & kTakesOne ? kOne : kNone;
  tap_alone(definition + 8, name, "", entry);
}

void tap_shared_call(char* callable, const char* name, Entry entry) {
  char* slot = field<char*>(callable, api.header - 8) + api.header + kCallSlot;
  entry.shape = kKeywords;
  if (can_be_tapped(field(slot, 0)))
    tap_slot(slot, name, "", {.shape = kKeywords, .is_shared = true});
  if (!is_thunk(field(slot, 0)) || known_as(callable).key) return;
  const Entry& shared = entries[(field(slot, 0) - dangle_tap_thunks) / kThunkSize];
  if (const EntryId added = add(reinterpret_cast<const char*>(shared.original), name, "", entry))
    known_as(callable) = {callable, added};
}

}  // namespace

EntryId entry_of_callable(Object callable) { return known_as(callable).entry; }

}  // namespace tap

using namespace tap;

void dangle_tap_type(char* type, const char* name, int traits) {
  if (fence::module_at(reinterpret_cast<uintptr_t>(type)).path == fence::python_module().path ||
      !name_type(type, name, traits))
    return;
  for (const Slot& slot : kSlots) {
    char* table = table_of(type, slot.table);
    if (!table || !can_be_tapped(field(table, slot.offset))) continue;
    if (slot.purpose == Purpose::kInit && !(traits & kHasInit)) continue;
    tap_slot(table + slot.offset, name, slot.name,
             {.owner = type,
              .shape = slot.shape,
              .purpose = slot.purpose,
              .takes_first = true,
              .returns_status = slot.returns_status});
  }
  if (char* buffer = table_of(type, kAsBuffer))
    tap_alone(buffer, name, "__buffer__",
              {.owner = type, .takes_first = true, .returns_status = true});
  char* slots = table_of(type, 0);
  const char* makes = field(slots, kNewSlot);
  if (can_be_tapped(makes) && (traits & kHasNew || known_as(makes).key))
    tap_slot(slots + kNewSlot, name, "__new__", {.shape = kKeywords, .purpose = Purpose::kNew});
  // A type that can be called in this way passes over its other slots.
  if (traits & kHasInitMethod)
    tap_alone(slots + kTypeVectorcall, name, "", {.purpose = Purpose::kMake});
  else
    tap_alone(slots + kTypeVectorcall, name, "__init__",
              {.shape = kNamedArray, .purpose = Purpose::kNew});
  if (const char* allocates = field(slots, kAllocSlot); allocates && !is_thunk(allocates))
    tap_slot(slots + kAllocSlot, name, "", {.purpose = Purpose::kMake});
}

void dangle_tap_member(char* member, int form, const char* name, int purpose, const char* owner) {
  Entry entry{.owner = owner, .purpose = static_cast<Purpose>(purpose)};
  char* body = member + api.header;
  switch (static_cast<Form>(form)) {
    case Form::kFunction:
      return tap_definition(field<char*>(body, 0), name, entry);
    case Form::kMethodDescriptor:
      entry.takes_first = owner != nullptr;
      return tap_definition(field<char*>(body, kDefinition), name, entry);
    case Form::kGetSet: {
      char* definition = field<char*>(body, kDefinition);
      tap_alone(definition + 8, name, "",
                {.owner = owner, .purpose = Purpose::kGet, .takes_first = true});
      return tap_alone(definition + 16, name, "",
                       {.owner = owner,
                        .shape = kOne,
                        .purpose = Purpose::kSet,
                        .takes_first = true,
                        .returns_status = true});
    }
    case Form::kSlotWrapper:
      return point_at_thunk(body + kWrapped, known_as(field(body, kWrapped)).entry);
    case Form::kVectorcall:
      entry.shape = kNamedArray;
      return tap_alone(member + type_field<size_t>(type_of(member), kVectorcallOffset), name, "",
                       entry);
    case Form::kSharedCall:
      return tap_shared_call(member, name, entry);
  }
}

const char* dangle_tap_entry_name(int entry) { return fence::text_of(entries[entry].name); }
int dangle_tap_entry_purpose(int entry) { return static_cast<int>(entries[entry].purpose); }
int dangle_tap_entry_has_owner(int entry) { return entries[entry].owner != nullptr; }
