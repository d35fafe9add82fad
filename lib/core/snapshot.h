// IR in any state, as data from which another process can rebuild it. MLIR's own formats will not
// do: they hold only whole trees, and assume that those are valid.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mlir-c/IR.h"

namespace safe_mlir::native {

// How much a snapshot holds beside its targets and their contents. A value whose definition is
// left out comes back as the result of an unregistered operation.
enum class Reach {
  Alone,  // Nothing, not even locations.
  Near,   // Their ancestors and the producers of their operands, with only their terminators.
  Whole,  // Their trees.
};

using Digest = std::array<uint64_t, 2>;
Digest digestOf(std::string_view bytes);

// It refers to the IR, which must not change while it is in use.
class Snapshot {
 public:
  Snapshot(std::span<const MlirOperation> targets, Reach reach);

  // Equal for equal IR in one context. It costs far less than attributes().
  Digest digest() const;
  std::string_view structure() const;
  // The types, attributes and locations that structure() refers to, as bytecode.
  std::string attributes() const;

  size_t operationCount() const { return operations_; }
  // Whether Reach::Whole would hold more.
  bool isPartial() const { return partial_; }
  // Whether a registered operation uses a result of itself or of one later in its block.
  bool usesLaterResults() const { return usesLaterResults_; }

 private:
  class Writer;

  // An attribute, a type, or the properties of an operation, which take time to make an attribute.
  struct Entry {
    enum class Kind : uint8_t { Attribute, Type, Properties } kind;
    const void* object;
  };

  MlirContext context_;
  std::vector<uint32_t> words_;
  std::vector<Entry> entries_;
  std::vector<uint64_t> identities_;  // Of each entry.
  size_t operations_ = 0;
  bool partial_ = false;
  bool usesLaterResults_ = false;
};

// The IR of a snapshot, which it owns.
class RebuiltSnapshot {
 public:
  // `context` must allow unregistered dialects.
  RebuiltSnapshot(MlirContext context, std::string_view structure, std::string_view attributes);
  ~RebuiltSnapshot();

  // Empty if the attributes could not be read.
  const std::vector<MlirOperation>& targets() const { return targets_; }

 private:
  class Reader;

  std::unique_ptr<Reader> reader_;
  std::vector<MlirOperation> targets_;
};

}  // namespace safe_mlir::native
