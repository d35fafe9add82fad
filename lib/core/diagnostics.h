// Diagnostics as plain data, so that no caller's code has to run while MLIR is emitting one.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "mlir-c/Diagnostics.h"

namespace safe_mlir::core {

// MLIR rejected a request, and gave its reasons as diagnostics.
class Failure : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A Failure that is also the caller's bad argument, and that a binding raises as both.
class BadInput : public Failure {
  using Failure::Failure;
};

struct Diagnostic {
  MlirDiagnosticSeverity severity;
  MlirLocation location;
  std::string message;
  std::vector<Diagnostic> notes;
};

// Takes every diagnostic of a context for as long as it is the newest Capture.
class Capture {
 public:
  explicit Capture(MlirContext context);
  Capture(const Capture&) = delete;
  ~Capture();

  std::vector<Diagnostic> take() { return std::move(diagnostics_); }

 private:
  std::vector<Diagnostic> diagnostics_;
  MlirContext context_;
  MlirDiagnosticHandlerID id_;
};

}  // namespace safe_mlir::core
