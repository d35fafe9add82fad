#include "fence/stacks.h"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "fence/basics.h"

namespace fence {
namespace {

// Frames are stored as the address of the call, one byte before the return address.
constexpr size_t kDepth = 24;
struct Stack {
  std::array<uintptr_t, kDepth> frames;
  size_t size = 0;
};

// Stock builds have no frame pointers, and the unwinder takes a microsecond a frame. But a call
// site's frame nearly always has one size, so the unwinder is asked once and the size is kept,
// above the 48 bits of the return address.
constexpr uint64_t kOutermost = 0xffff;
std::array<std::atomic<uint64_t>, 1 << 18> frame_sizes;

std::atomic<uint64_t>& size_entry(uintptr_t return_address) {
  return frame_sizes[mix(return_address) >> 46];
}

// `pointer` is the stack pointer of a frame at its call, just above the return address.
bool walk_known_frames(const uintptr_t* pointer, Stack& stack) {
  while (stack.size < kDepth) {
    const uintptr_t address = pointer[-1];
    const uint64_t entry = size_entry(address).load(std::memory_order_relaxed);
    if (!entry || (entry << 16 >> 16) != address) return false;
    stack.frames[stack.size++] = address - 1;
    if (entry >> 48 == kOutermost) break;
    pointer += entry >> 48;
  }
  return true;
}

void unwind_and_learn(const uintptr_t* pointer, Stack& stack) {
  struct Walk {
    Stack& stack;
    uintptr_t start, last_address, last_pointer;
    void remember(uint64_t words) const {
      if (last_address && words) size_entry(last_address) = last_address | (words << 48);
    }
  } walk{stack, reinterpret_cast<uintptr_t>(pointer), 0, 0};
  stack.size = 0;
  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& walk = *static_cast<Walk*>(data);
    const uintptr_t address = _Unwind_GetIP(context), pointer = _Unwind_GetCFA(context);
    if (!address || pointer < walk.start) return _URC_NO_REASON;
    const uint64_t words = (pointer - walk.last_pointer) / sizeof(uintptr_t);
    if (words < kOutermost) walk.remember(words);
    // Mostly it is only the innermost frames that are new.
    const size_t size = walk.stack.size;
    if (walk_known_frames(reinterpret_cast<const uintptr_t*>(pointer), walk.stack))
      return _URC_NORMAL_STOP;
    walk.stack.size = size;
    walk.stack.frames[walk.stack.size++] = address - 1;
    walk.last_address = address;
    walk.last_pointer = pointer;
    return _URC_NO_REASON;
  };
  if (_Unwind_Backtrace(visit, &walk) == _URC_END_OF_STACK) walk.remember(kOutermost);
}

// Each distinct stack is stored once, as its hash, its size and its frames. When the store is
// full, a new stack is cut to its innermost frames, which are likelier to be there already.
constexpr size_t kShortDepth = 6;
std::array<uintptr_t, 1 << 22> store;
size_t store_used = 1;
std::array<uint32_t, 1 << 18> index;
size_t index_used = 0;

uint32_t intern(const Stack& stack) {
  const Locked locked;
  const size_t size =
      index_used < index.size() / 2 ? stack.size : std::min(stack.size, kShortDepth);
  uint64_t hash = size;
  for (size_t i = 0; i < size; ++i) hash = mix(hash ^ (hash >> 32) ^ stack.frames[i]);
  size_t slot = hash >> 46;
  for (; index[slot]; slot = (slot + 1) % index.size())
    if (store[index[slot]] == hash) return index[slot];
  if (index_used > index.size() * 3 / 4 || store_used + size + 2 > store.size()) return 0;
  ++index_used;
  index[slot] = store_used;
  store[store_used++] = hash;
  store[store_used++] = size;
  std::copy_n(stack.frames.begin(), size, &store[store_used]);
  store_used += size;
  return index[slot];
}

}  // namespace

Place current_place_or_none() {
  Place place{.step = current_step};
  read_or_give_up([&] { place = current_place(); });
  return place;
}

[[gnu::noinline]] Event current_event() {
  static const bool is_wanted = !std::getenv("DANGLE_NO_STACKS");
  if (!is_wanted) return {current_place_or_none(), 0, tap::now()};
  const auto* pointer = static_cast<const uintptr_t*>(__builtin_dwarf_cfa());
  Stack stack;
  read_or_give_up([&] {
    if (!walk_known_frames(pointer, stack)) unwind_and_learn(pointer, stack);
  });
  return {current_place_or_none(), intern(stack), tap::now()};
}

std::span<const uintptr_t> frames_of(const Event& event) {
  if (!event.stack) return {};
  return {&store[event.stack + 2], store[event.stack + 1]};
}

std::span<const uintptr_t> current_frames(uintptr_t instruction) {
  static Stack stack;
  stack.frames[0] = instruction;
  stack.size = instruction ? 1 : 0;
  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& awaited = *static_cast<uintptr_t*>(data);
    const uintptr_t address = _Unwind_GetIP(context);
    if (!awaited && address) stack.frames[stack.size++] = address - 1;
    if (address == awaited) awaited = 0;
    return stack.size < kDepth ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  read_or_give_up([&] { _Unwind_Backtrace(visit, &instruction); });
  return {stack.frames.data(), stack.size};
}

}  // namespace fence
