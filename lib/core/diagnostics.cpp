// Copies diagnostics out of MLIR.
#include "core/diagnostics.h"

#include "core/text.h"

namespace safe_mlir::core {
namespace {

Diagnostic copy(MlirDiagnostic raw) {
  Diagnostic diagnostic{mlirDiagnosticGetSeverity(raw), mlirDiagnosticGetLocation(raw),
                        printed(mlirDiagnosticPrint, raw)};
  for (intptr_t i = 0; i < mlirDiagnosticGetNumNotes(raw); ++i) {
    diagnostic.notes.push_back(copy(mlirDiagnosticGetNote(raw, i)));
  }
  return diagnostic;
}

// MLIR holds a lock around its handlers, so this is safe on its worker threads.
MlirLogicalResult collect(MlirDiagnostic raw, void* diagnostics) {
  static_cast<std::vector<Diagnostic>*>(diagnostics)->push_back(copy(raw));
  return mlirLogicalResultSuccess();
}

}  // namespace

Capture::Capture(MlirContext context)
    : context_(context),
      id_(mlirContextAttachDiagnosticHandler(context, collect, &diagnostics_, nullptr)) {}

Capture::~Capture() { mlirContextDetachDiagnosticHandler(context_, id_); }

}  // namespace safe_mlir::core
