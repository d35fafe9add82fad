#include "sandbox/launcher/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>

#include <cstdint>

#include "sandbox/launcher/checked.h"
#include "support/descriptor.h"

namespace dangle {
namespace {

// The kernel that runs this is often newer than the headers that built it.
struct Ruleset {
  uint64_t files = 0, network = 0, scopes = 0;
};
constexpr uint64_t kRightsOfVersion1 = (1 << 13) - 1;
constexpr uint64_t kMoveBetweenFolders = 1 << 13;
constexpr uint64_t kTruncate = 1 << 14;
constexpr uint64_t kScopeSignals = 1 << 1;

constexpr uint64_t kRead =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kMakeDevices = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;
constexpr uint64_t kRightsOfAFile = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                                    LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;

void allow(const Descriptor& ruleset, const std::string& path, uint64_t rights) {
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return;  // It stays forbidden.
  const landlock_path_beneath_attr rule{S_ISDIR(status.st_mode) ? rights : rights & kRightsOfAFile,
                                        file.get()};
  checked(syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
          "cannot allow " + path);
}

}  // namespace

void enter_landlock(int version, const std::vector<std::string>& readable,
                    const std::vector<std::string>& writable) {
  Ruleset handled{.files = kRightsOfVersion1};
  if (version > 1) handled.files |= kMoveBetweenFolders;
  if (version >= kLandlockTruncation) handled.files |= kTruncate;
  if (version >= kLandlockSignals) handled.scopes = kScopeSignals;
  const Descriptor ruleset(
      checked(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
              "cannot create Landlock rules"));
  for (const std::string& path : readable) allow(ruleset, path, kRead);
  for (const std::string& path : writable) allow(ruleset, path, handled.files & ~kMakeDevices);
  checked(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "cannot apply Landlock rules");
}

}  // namespace dangle
