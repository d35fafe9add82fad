// What safe_mlir and its helper process say to each other over their socket. Both come from one
// build, so structures travel as they lie in memory.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string_view>

namespace safe_mlir::core {

// The helper's end of the socket.
inline constexpr int kHelperSocket = 3;

// Each task names what it takes: operations of a Snapshot, texts and settings.
enum class Task : uint8_t {
  // These five take the source and its name. Settings: whether unregistered dialects are allowed,
  // and whether to make a module.
  ParseModule,
  ParseOperation,
  ParseType,
  ParseAttribute,
  ReadBytecode,
  WriteBytecode,  // An operation. Settings: whether there is a version, and the version.
  Verify,         // An operation, and so for the next four.
  Print,
  InferTypes,
  InferShapes,
  FillRegion,
  BuildPipeline,  // Texts: the anchor's name, the passes' names, then each list of elements.
  RunPipeline,    // The same, and the anchor.
  Rewrite,        // The anchor, and perhaps a module of PDL. Settings: native::RewriteOptions.
  Transform,      // The payload, the sequence and its module. Settings: native::TransformOptions.
  MergeSymbols,   // The target and the source.
};

using Settings = std::array<int64_t, 6>;

// Then come `parts` strings, each after its length as a uint64_t: the loaded dialects, a
// Snapshot's structure and its attributes, and the task's texts.
struct Request {
  Task task;
  double deadline;  // In CPU-seconds.
  Settings settings;
  bool isExtended;  // The context may have operations that the helper lacks.
  uint64_t parts;
};
inline constexpr size_t kFirstText = 3;

enum class Verdict : uint8_t {
  Passed,
  Refused,     // The work ended, with one of MLIR's ordinary errors.
  Unfamiliar,  // It ended, but the real work may end otherwise: some dialect was missing, say.
  Unreadable,  // The copy of the IR could not be rebuilt, so nothing was tried.
  Crashed,     // The helper exits after this verdict and the next.
  Exhausted,   // It reached its deadline or its limit of memory.
};

// The helper also sends one when it has started.
struct Reply {
  Verdict verdict;
  pid_t process;
  double cpuSeconds;    // Of the helper's whole life.
  uint64_t answerSize;  // That many bytes follow: see answer.h.
};

// Work that is blocked uses no CPU, so it is also given up after this many deadlines of real time.
inline constexpr double kRealTimeFactor = 20;

// Both return false if the other side has gone. They are safe in a signal handler.
inline bool sendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(sent);
  }
  return true;
}

inline bool receiveAll(int socket, void* destination, size_t size) {
  for (char* next = static_cast<char*>(destination); size > 0;) {
    const ssize_t received = recv(socket, next, size, 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    if (received < 0) continue;
    next += received;
    size -= received;
  }
  return true;
}

template <class Plain>
std::string_view bytesOf(const Plain& plain) {
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

}  // namespace safe_mlir::core
