#!/usr/bin/env bash
# Builds the targets of fuzzers/ with ClusterFuzz's compiler and flags, and fills $OUT with them and
# with all that they need apart from glibc. Runs in the root of the checkout.
set -euo pipefail
: "${OUT:?}" "${CC:?}" "${CXX:?}" "${CXXFLAGS:?}" "${LIB_FUZZING_ENGINE:?}" "${SANITIZER:?}"

ci/setup
python=$PWD/build/venv/bin/python
# Beside the presets' folders, so that ccache shares the uninstrumented units with them.
tree=build/clusterfuzz-$SANITIZER

# The packaged MLIR uses libstdc++, and some units that use it have no RTTI.
instrument="${CXXFLAGS//-stdlib=libc++/} -fno-sanitize=vptr"
# The targets that embed Python are mostly the harness's own code. UBSan checks that too, without
# coverage; OSS-Fuzz takes a target with few checks for one that was built without the sanitizer.
everywhere=""
if [[ $SANITIZER == undefined ]]; then everywhere=${instrument//-fsanitize=fuzzer-no-link/}; fi
# Unlike a RUNPATH, a RPATH also serves the libraries and modules that the target loads.
link="-fuse-ld=lld-22 -Wl,--disable-new-dtags"
# shellcheck disable=SC2016  # The loader expands $ORIGIN: of a target, and of an extension module.
rpath='$ORIGIN/lib;$ORIGIN/../../../lib'
env -u CFLAGS -u CXXFLAGS cmake --preset asan -B "$tree" --log-level=WARNING \
  -DCMAKE_C_COMPILER="$CC" -DCMAKE_CXX_COMPILER="$CXX" -DDANGLE_TESTS=OFF \
  -DCMAKE_CXX_FLAGS="$everywhere" \
  -DDANGLE_INSTRUMENT="$instrument" -DDANGLE_FUZZING_ENGINE="$LIB_FUZZING_ENGINE" \
  -DCMAKE_EXE_LINKER_FLAGS="$link" -DCMAKE_MODULE_LINKER_FLAGS="$link" \
  -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH="$rpath" >/dev/null
cmake --build "$tree" --target fuzzers/all

for target in "$tree"/fuzzers/*_fuzzer; do
  name=${target##*/}
  cp "$target" "$target.dict" "$target.options" "$OUT"
  "$python" -m zipfile --create "$OUT/${name}_seed_corpus.zip" "corpus/$name"/*
done

# Copies the contents of a folder, with links followed. Further arguments are tar's.
copy() {
  mkdir -p "$2"
  tar --create --dereference --hard-dereference --directory "$1" "${@:3}" . |
    tar --extract --no-same-owner --directory "$2"
}
python_path() { "$python" -c "import sysconfig; print(sysconfig.get_path('$1'))"; }

stdlib=$(python_path stdlib)
copy "$stdlib" "$OUT/python-home/lib/${stdlib##*/}" --exclude=./{test,'config-*',sitecustomize.py}
copy "$tree/python" "$OUT/python" --exclude=./dangle/native
packages=$(python_path platlib)
for package in numpy numpy.libs; do
  copy "$packages/$package" "$OUT/python/$package" --exclude=tests
done

# glibc must match the machine's loader, so it alone stays behind.
mkdir -p "$OUT/lib"
LD_LIBRARY_PATH=$(llvm-config-22 --libdir) ldd "$tree"/fuzzers/*_fuzzer \
  "$tree"/python/safe_mlir/_mlir_libs/*.so "$stdlib"/lib-dynload/*.so |
  awk '/not found/ { print "build.sh: cannot find " $1 > "/dev/stderr"; exit 1 }
    $2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|util)\.so/ && !seen[$1]++ { print $3 }' |
  xargs cp --dereference --target-directory "$OUT/lib"
