// An object in memory that other processes share.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <string>

#include "support/descriptor.h"
#include "support/error.h"

namespace dangle {

// T must be valid when filled with zeros. Forks share it, as does whoever maps the descriptor.
template <typename T>
class Shared {
 public:
  Shared() : Shared(Descriptor(memfd_create("dangle", MFD_CLOEXEC))) {}
  explicit Shared(Descriptor memory) : memory_(std::move(memory)) {
    void* address = MAP_FAILED;
    if (ftruncate(memory_.get(), sizeof(T)) == 0)
      address = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
    if (address == MAP_FAILED)
      throw Error(std::string("cannot get shared memory: ") + std::strerror(errno));
    object_ = static_cast<T*>(address);
  }
  ~Shared() { munmap(object_, sizeof(T)); }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  int descriptor() const { return memory_.get(); }

 private:
  Descriptor memory_;
  T* object_ = nullptr;
};

}  // namespace dangle
