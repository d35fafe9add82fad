// Only an instance of the very type goes to a free list. So a dying one is given a copy of its
// type, and is then passed to Python's own destructor.
#include "fence/free_lists.h"

#include <array>

#include "fence/basics.h"
#include "fence/heap.h"
#include "tap/python_api.h"

namespace fence {
namespace {

using tap::api;
using tap::Object;
using Destructor = void (*)(Object);

constexpr int kLongestFreeList = 2000, kLargestKeptTuple = 20;

struct Container {
  char* type;
  Destructor destroy;
  alignas(16) std::array<char, 1024> twin;
};
enum Which : uint8_t { kList, kDict, kTuple };
std::array<Container, 3> containers;
Object (*new_list)(ssize_t);

template <typename T>
void set_field(const char* start, size_t offset, T value) {
  std::memcpy(const_cast<char*>(start) + offset, static_cast<const void*>(&value), sizeof value);
}

template <Which kWhich>
void destroy(Object object) {
  const Container& container = containers[kWhich];
  const bool is_singleton = kWhich == kTuple && tap::field<ssize_t>(object, api.header) == 0;
  if (tap::type_of(object) == container.type && !is_singleton)
    set_field(object, api.header - sizeof(void*), container.twin.data());
  container.destroy(object);
}

bool find_containers() {
  if (!look_up(containers[kList].type, "PyList_Type") ||
      !look_up(containers[kDict].type, "PyDict_Type") ||
      !look_up(containers[kTuple].type, "PyTuple_Type"))
    return false;
  for (Container& each : containers) {
    each.destroy = tap::type_field<Destructor>(each.type, tap::kDealloc);
    std::memcpy(each.twin.data(), each.type, api.header + tap::kTypeVectorcall);
  }
  return look_up(new_list, "PyList_New");
}

// What is on a free list already has no page. Each turn takes one off, and frees it.
void drain(const auto& make) {
  for (int turn = 0; turn <= kLongestFreeList; ++turn) {
    const Object object = make();
    const bool is_new = !object || is_fenced(object);
    api.release(object);
    if (is_new) return;
  }
}

}  // namespace

void bypass_free_lists(bool is_on) {
  static bool was_on = false;
  if (is_on == was_on || !tap::has_gil() || (!new_list && !find_containers())) return;
  was_on = is_on;
  constexpr std::array<Destructor, 3> kOurs = {destroy<kList>, destroy<kDict>, destroy<kTuple>};
  for (size_t at = 0; at < containers.size(); ++at)
    set_field(containers[at].type, api.header + tap::kDealloc,
              is_on ? kOurs[at] : containers[at].destroy);
  if (!is_on) return;
  drain([] { return new_list(0); });
  drain(api.new_dict);
  for (ssize_t size = 1; size <= kLargestKeptTuple; ++size)
    drain([size] { return api.new_tuple(size); });
}

}  // namespace fence
