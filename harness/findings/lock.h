// A result folder has one writer.
#pragma once

#include "support/descriptor.h"
#include "support/files.h"

namespace dangle {

// Held until this object and every forked copy of it are gone; exec drops it.
class FolderLock {
 public:
  // Creates the folder and removes the drafts that a killed writer left. Throws Error if another
  // dangle writes there, or if nobody can.
  explicit FolderLock(const fs::path& out);

 private:
  Descriptor file_;
};

}  // namespace dangle
