#include "worker/target.h"

#include <gtest/gtest.h>

#include "support/home.h"

namespace dangle {
namespace {

std::string error_of(const std::string& python, const std::string& package) {
  try {
    open_target(python, package);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Target, NamesWhatIsWrong) {
  const ScratchFolder folder;
  const auto python_with = [&](const std::string& name, const std::string& setting) {
    const fs::path file = folder.path() / name;
    write_file(file, "#!/bin/sh\nexec '" + own_python() + "' -c \"import sys; sys." + setting +
                         "\n$2\" \"$3\"\n");
    fs::permissions(file, fs::perms::owner_all);
    return file.string();
  };
  const std::vector<std::array<std::string, 3>> cases{
      {"/no/such/python", "mlir", "there is no Python interpreter at /no/such/python"},
      {"/tmp", "mlir", "there is no Python interpreter"},
      {"/bin/true", "mlir", "is not a working Python"},
      {python_with("old python", "version_info = (3, 8, 1)"), "mlir",
       "is Python 3.8.1; dangle needs CPython 3.9"},
      {python_with("new", "version_info = (3, 99, 0)"), "mlir", "is Python 3.99.0; dangle needs"},
      {python_with("threaded", "abiflags = 't'; sys.version_info = (3, 13, 1)"), "mlir",
       "is a free-threaded build of Python 3.13.1; dangle needs the GIL, or Python 3.14"},
      {"", "absent.mlir", "has no package absent.mlir"},
      {"", "../mlir", "is not a package name"}};
  for (const auto& [python, package, words] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error_of(python, package));
}

TEST(Target, FindsANestedPackageWithoutRunningIt) {
  const ScratchFolder folder;
  make_folders(folder.path() / "outer/inner");
  write_file(folder.path() / "outer/inner/__init__.py", "raise SystemExit(1)");
  write_file(folder.path() / "outer/inner/ir.py", "");
  write_file(folder.path() / "outer/inner/damaged.so", "\177ELF\2" + std::string(100, '\xff'));
  const Environment before = current_environment();
  setenv("PYTHONPATH", folder.path().c_str(), 1);
  const Target target = open_target("", "outer.inner");
  before.contains("PYTHONPATH") ? setenv("PYTHONPATH", before.at("PYTHONPATH").c_str(), 1)
                                : unsetenv("PYTHONPATH");
  EXPECT_EQ(target.folders, std::vector{folder.path() / "outer/inner"});
  EXPECT_TRUE(target.python_version.starts_with("3."));
  EXPECT_EQ(target.asan_runtime, "");
}

TEST(Target, ChoosesProfilesByWhatThePackageHolds) {
  const ScratchFolder folder;
  make_folders(folder.path() / "plain");
  write_file(folder.path() / "plain/ir.py", "");
  make_folders(folder.path() / "outer/_vendored/_mlir_libs");
  write_file(folder.path() / "outer/_vendored/ir.py", "");
  const auto chosen = [&](const std::string& package) {
    return profiles_for(package_folder() / "profiles", package, {folder.path() / package});
  };
  EXPECT_EQ(chosen("plain").names, std::vector<std::string>{"generic"});
  EXPECT_EQ(chosen("plain").home, "plain");
  EXPECT_EQ(chosen("outer").names, (std::vector<std::string>{"generic", "mlir"}));
  EXPECT_EQ(chosen("outer").home, "outer._vendored");
}

TEST(Target, MayBeASingleModule) {
  EXPECT_EQ(open_target("", "shlex").folders.at(0).filename(), "shlex.py");
}

}  // namespace
}  // namespace dangle
