# The image in which ClusterFuzzLite and OSS-Fuzz run build.sh.
FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04

# Ubuntu 24.04 has no MLIR 22; LLVM's own repository has it under Debian's package names.
RUN curl -fsSL --create-dirs -o /etc/apt/keyrings/llvm.asc https://apt.llvm.org/llvm-snapshot.gpg.key
RUN echo "deb [signed-by=/etc/apt/keyrings/llvm.asc] https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main" \
    > /etc/apt/sources.list.d/llvm.list

COPY . $SRC/dangle
WORKDIR $SRC/dangle
RUN ci/setup
COPY .clusterfuzzlite/build.sh $SRC/
