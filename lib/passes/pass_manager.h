// Runs MLIR's passes and callers' own, and kills the handles that a run may have left dangling.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/node.h"
#include "passes/callback_pass.h"
#include "passes/names.h"

namespace safe_mlir::passes {

// Lets pipelines name `callback`. Registering a name again replaces its callback; the name of one
// of MLIR's passes is refused.
void registerPass(const std::string& name, Callback callback);

struct PassInfo {
  std::string name;
  std::string argument;
  std::string description;
  std::string opName;  // Empty for a pass that runs on any operation.
};

// A bad request throws std::invalid_argument and changes nothing.
class PassManager {
 public:
  PassManager(core::ContextRef context, const std::string& anchor);
  // `pipeline` has the form "anchor(elements)".
  static std::unique_ptr<PassManager> parse(core::ContextRef context, const std::string& pipeline);
  PassManager(const PassManager&) = delete;
  ~PassManager();

  core::Context& context() const { return *context_; }
  MlirPassManager raw() const { return raw_; }
  std::string text() const;

  void add(const std::string& elements);
  void add(const PassInfo& info, Callback callback);
  // MLIR's own passes trust their input, so with any of those the verifier stays on.
  void enableVerifier(bool enable) { verifies_ = enable; }
  void enableIrPrinting(const SafeMlirIrPrinting& options);

  // Throws core::Failure if `anchor` is unfit or a pass fails. Once the first pass has started,
  // every handle strictly under `anchor` is dead afterwards, whatever the outcome.
  void run(const core::NodeRef& anchor);

 private:
  class Run;
  friend void registerPass(const std::string& name, Callback callback);

  void requireIdle() const;
  void requireFit(core::Node& anchor) const;
  void requireSurvivable(MlirOperation op, std::string_view anchor,
                         std::span<const std::string> elements, const Mentions& mentions,
                         const char* consequence) const;

  core::ContextRef context_;
  std::string anchor_;
  MlirPassManager raw_;
  std::deque<Callback> callbacks_;     // The passes point into this.
  std::vector<std::string> elements_;  // The texts that were added.
  Mentions mentions_;                  // Of those texts.
  bool hasCallbacks_ = false;
  bool hasGate_ = false;
  bool prints_ = false;
  bool verifies_ = true;
  bool running_ = false;
};

// Throws core::Failure if anything outside `op` uses a value or block under it, which MLIR would
// destroy without asking. If `op` itself may be destroyed, other trees may not use its results.
void requireNoOutsideUsers(const core::Node& op, bool mayBeDestroyed);

// Parses and runs `pipeline`, such as "builtin.module(cse)".
void runPipeline(const core::NodeRef& anchor, const std::string& pipeline);

}  // namespace safe_mlir::passes
