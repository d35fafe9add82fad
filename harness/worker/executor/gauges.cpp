#include "worker/executor/gauges.h"

#include <dlfcn.h>

#include <algorithm>

namespace dangle {
namespace {

constexpr int kRepeats = 12;  // Caches fill and tables grow, but not this often in a row.
// References that are never released. A count that sinks then shows as drift in the guilty call,
// and not as a crash in some later program.
constexpr int kBallast = 10000;

// From 3.14 there is a function, which a free-threaded build needs.
Py_ssize_t references_to(PyObject* object) {
  static const auto function =
      reinterpret_cast<Py_ssize_t (*)(PyObject*)>(dlsym(RTLD_DEFAULT, "Py_REFCNT"));
  return function ? function(object) : Py_REFCNT(object);
}

}  // namespace

Gauges::Gauges(const Catalogue& catalogue, const Reference& evaluate)
    : clear_type_cache_(
          evaluate("getattr(sys, '_clear_internal_caches', None) or sys._clear_type_cache")) {
  for (const std::string& name : catalogue.watched) {
    PyObject* object = watched_.emplace_back(evaluate(name)).get();
    // Boost.Python puts a shared class in whichever module was imported first.
    if (!object) {
      PyErr_Clear();
      continue;
    }
    for (int i = 0; i < kBallast; ++i) Py_IncRef(object);
    gauges_.push_back({"refcount", "the reference count of " + name + " drifts",
                       "sys.getrefcount(" + name + ")", [object] { return references_to(object); },
                       name});
  }
  const char* grows = "the heap grows with every repeat";
  const char* asan_gauge = "__sanitizer_get_current_allocated_bytes";
  if (void* found = dlsym(RTLD_DEFAULT, asan_gauge)) {
    gauges_.push_back({"leak", grows, std::string("ctypes.CDLL(None).") + asan_gauge + "()",
                       reinterpret_cast<size_t (*)()>(found)});
  } else if (void* blocks = dlsym(RTLD_DEFAULT, "dangle_fence_live_blocks")) {
    // A plain script has no fence, and asks the C library and Python instead.
    gauges_.push_back({"leak", grows,
                       "libc = ctypes.CDLL(None)\n"
                       "heap = getattr(libc, \"mallinfo2\", None) or libc.mallinfo\n"
                       "class Heap(ctypes.Structure):\n"
                       "    word = ctypes.c_uint if heap is libc.mallinfo else ctypes.c_size_t\n"
                       "    _fields_ = [(\"other\", word * 7), (\"in_use\", word * 3)]\n"
                       "heap.restype = Heap\n"
                       "heap().in_use[0] + sys.getallocatedblocks()",
                       reinterpret_cast<long (*)()>(blocks)});
  }
  for (auto* readings : {&before_, &after_, &direction_}) readings->resize(gauges_.size());
}

// CPython's method cache holds names, and None in its free slots.
void Gauges::read(std::vector<int64_t>& readings) const {
  Py_DecRef(PyObject_CallObject(clear_type_cache_.get(), nullptr));
  std::ranges::transform(gauges_, readings.begin(),
                         [](const Gauge& gauge) { return gauge.read(); });
}

const Gauge* Gauges::find_drift(const std::function<bool()>& run,
                                const std::function<bool(const Gauge&)>& may_rise) {
  read(after_);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    std::swap(before_, after_);
    if (!run()) return nullptr;
    read(after_);
    for (size_t i = 0; i < gauges_.size(); ++i) {
      const int direction = (after_[i] > before_[i]) - (after_[i] < before_[i]);
      // The first run only has to move the count: it may free more of a warm-up than it leaks.
      const bool keeps_on =
          repeat == 0 || (repeat == 1 ? direction_[i] != 0 : direction == direction_[i]);
      const bool is_bad = repeat == 0 || direction > 0 || gauges_[i].kind != "leak";
      const bool is_excused = repeat > 0 && keeps_on && direction > 0 && may_rise(gauges_[i]);
      direction_[i] = keeps_on && is_bad && !is_excused ? direction : 0;
    }
    if (std::ranges::count(direction_, 0) == std::ssize(direction_)) return nullptr;
  }
  return &gauges_[std::ranges::find_if(direction_, std::identity()) - direction_.begin()];
}

bool Gauges::rose_without_a_leak(const Gauge& gauge) const {
  return rose(gauge) && gauges_.back().kind == "leak" && direction_.back() == 0;
}

}  // namespace dangle
