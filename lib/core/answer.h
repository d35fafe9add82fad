// What the helper sends back with a verdict, as a list of texts.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"

namespace safe_mlir::core {

// The items, by verdict and task:
//
//   Refused                  for each diagnostic and then each of its notes: the severity as one
//                            byte, the location and the message
//   Passed, ReadBytecode     the bytecode, as MLIR writes it
//   Passed, InferTypes       each type
//   Passed, InferShapes      for each result: its sizes as int64_t or else "*", its element type
//                            and its attribute; either of those may be empty
using Answer = std::vector<std::string>;

inline bool hasAnswer(Task task, Verdict verdict) {
  const bool computes =
      task == Task::ReadBytecode || task == Task::InferTypes || task == Task::InferShapes;
  return verdict == Verdict::Refused || (verdict == Verdict::Passed && computes);
}

inline std::string pack(const Answer& answer) {
  std::string bytes;
  for (const std::string& item : answer) bytes.append(bytesOf(uint64_t{item.size()})).append(item);
  return bytes;
}

inline Answer unpack(std::string_view bytes) {
  Answer answer;
  for (uint64_t size = 0; !bytes.empty(); bytes.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, bytes.data(), sizeof size);
    answer.emplace_back(bytes.substr(sizeof size, size));
  }
  return answer;
}

}  // namespace safe_mlir::core
