// Conversions between C++ strings and the strings of MLIR's C API.
#pragma once

#include <string>
#include <string_view>

#include "mlir-c/IR.h"

namespace safe_mlir::core {

inline MlirStringRef stringRef(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view view(MlirStringRef text) { return {text.data, text.length}; }
inline std::string_view view(MlirIdentifier name) { return view(mlirIdentifierStr(name)); }

// An MlirStringCallback whose user data is a std::string.
inline void appendTo(MlirStringRef part, void* text) {
  static_cast<std::string*>(text)->append(view(part));
}

template <class Raw>
std::string printed(void (*print)(Raw, MlirStringCallback, void*), Raw raw) {
  std::string text;
  print(raw, appendTo, &text);
  return text;
}

inline std::string quotedName(MlirOperation op) {
  return "'" + std::string(view(mlirOperationGetName(op))) + "'";
}

}  // namespace safe_mlir::core
