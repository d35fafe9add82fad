#include "support/files.h"

#include <gtest/gtest.h>

#include "support/error.h"

namespace dangle {

TEST(Files, WriteReplacesTheContentAndLeavesNoDraft) {
  const ScratchFolder folder;
  write_file(folder.path() / "é a.txt", "old");
  write_file(folder.path() / "é a.txt", "new");
  EXPECT_EQ(read_file(folder.path() / "é a.txt"), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, ReadRefusesPastTheLimit) { EXPECT_THROW(read_file("/dev/zero", 1000), Error); }

}  // namespace dangle
