// Writes and reads snapshots. The structure is a list of numbers:
//
//   snapshot:   roots, then an operation for each; targets, then the ordinal of each
//   operation:  name, location, attributes, properties; results, then a value for each; operands,
//               likewise; successors, then a block's number for each; regions, then for each its
//               blocks and those blocks
//   block:      its number; arguments, then a value and a location for each; operations, then those
//   value:      its number, its type
//
// A plural is a count. Names, locations, attributes and types are positions in the attributes.
#include "core/snapshot.h"

#include <cstring>

#include "core/native.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/Support/xxhash.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/CAPI/IR.h"

namespace safe_mlir::native {
namespace {

using mlir::Block;
using mlir::Operation;

constexpr uint32_t kNone = ~uint32_t{0};

// An unregistered operation, whose properties can be any attribute.
Operation* makeCarrier(mlir::MLIRContext* context, mlir::TypeRange results = {},
                       unsigned regions = 0) {
  return Operation::create(mlir::UnknownLoc::get(context),
                           mlir::OperationName("safe_mlir.carrier", context), results, {},
                           mlir::DictionaryAttr::get(context), nullptr, {}, regions);
}

mlir::Attribute& carriedBy(Operation& carrier) {
  return *carrier.getPropertiesStorage().as<mlir::Attribute*>();
}

template <class Item>
std::string_view bytesOfAll(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

}  // namespace

Digest digestOf(std::string_view bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return {hash.low64, hash.high64};
}

class Snapshot::Writer {
 public:
  Writer(Snapshot& snapshot, std::span<const MlirOperation> targets, Reach reach)
      : out_(snapshot), reach_(reach) {
    llvm::SmallSetVector<Operation*, 2> roots;
    for (const MlirOperation target : targets) {
      ordinals_[unwrap(target)] = kNone;
      roots.insert(unwrap(reach == Reach::Alone ? target : root(target)));
      if (reach == Reach::Near && unwrap(target)->getParentOp()) selectNear(target);
    }
    put(roots.size());
    for (Operation* top : roots) write(top, reach == Reach::Whole);
    put(targets.size());
    for (const MlirOperation target : targets) put(ordinals_[unwrap(target)]);
  }

 private:
  void selectNear(MlirOperation target) {
    out_.partial_ = true;
    const auto select = [&](MlirOperation innermost) {
      Operation* op = unwrap(innermost);
      for (; op->getBlock() && selected_[op->getBlock()].insert(op); op = op->getParentOp()) {
      }
    };
    select(target);
    forEachOutsideDefiner(target, select);
  }

  void put(size_t word) { out_.words_.push_back(word); }

  void put(Entry::Kind kind, const void* object) {
    const auto [known, isNew] = positions_.try_emplace(object, out_.entries_.size());
    if (isNew) {
      out_.entries_.push_back({kind, object});
      out_.identities_.push_back(reinterpret_cast<uintptr_t>(object));
    }
    put(known->second);
  }

  void put(mlir::Attribute attribute) {
    put(Entry::Kind::Attribute, attribute.getAsOpaquePointer());
  }

  void put(mlir::Location location) {
    if (reach_ == Reach::Alone) return put(kNone);
    put(mlir::Attribute(mlir::LocationAttr(location)));
  }

  void putProperties(Operation* op) {
    if (op->getPropertiesStorageSize() == 0) return put(kNone);
    const size_t hash = op->hashProperties();
    const auto [known, isNew] =
        properties_.try_emplace({op->getName().getAsOpaquePointer(), hash}, out_.entries_.size());
    if (isNew) {
      out_.entries_.push_back({Entry::Kind::Properties, op});
      out_.identities_.push_back(hash);
    }
    put(known->second);
  }

  void putNumber(Block* block) { put(blocks_.try_emplace(block, blocks_.size()).first->second); }

  void put(mlir::Value value) {
    put(values_.try_emplace(value, values_.size()).first->second);
    put(Entry::Kind::Type, value.getType().getAsOpaquePointer());
  }

  void write(Operation* op, bool withContents) {
    if (const auto target = ordinals_.find(op); target != ordinals_.end()) {
      target->second = out_.operations_;
      withContents = true;
    }
    ++out_.operations_;
    put(op->getName().getIdentifier());
    put(op->getLoc());
    put(op->getRawDictionaryAttrs());
    putProperties(op);
    const auto isKnown = [&](mlir::Value value) { return values_.contains(value); };
    const auto isOwn = [&](mlir::Value value) { return value.getDefiningOp() == op; };
    out_.usesLaterResults_ |= op->isRegistered() && (llvm::any_of(op->getResults(), isKnown) ||
                                                     llvm::any_of(op->getOperands(), isOwn));
    put(op->getNumResults());
    for (const mlir::Value result : op->getResults()) put(result);
    put(op->getNumOperands());
    for (const mlir::Value operand : op->getOperands()) put(operand);
    put(op->getNumSuccessors());
    for (Block* successor : op->getSuccessors()) putNumber(successor);
    put(op->getNumRegions());
    for (mlir::Region& region : op->getRegions()) {
      put(region.getBlocks().size());
      for (Block& block : region) write(block, withContents);
    }
  }

  void write(Block& block, bool withContents) {
    putNumber(&block);
    put(block.getNumArguments());
    for (const mlir::BlockArgument argument : block.getArguments()) {
      put(argument);
      put(argument.getLoc());
    }
    llvm::SmallVector<Operation*> ops;
    if (withContents) {
      llvm::append_range(ops, llvm::make_pointer_range(block));
    } else if (!block.empty()) {
      Selection selection = selected_.lookup(&block);
      if (block.back().mightHaveTrait<mlir::OpTrait::IsTerminator>()) {
        selection.insert(&block.back());
      }
      ops = selection.takeVector();
      llvm::sort(ops, [](Operation* one, Operation* other) { return one->isBeforeInBlock(other); });
    }
    put(ops.size());
    for (Operation* op : ops) write(op, withContents);
  }

  using Selection = llvm::SmallSetVector<Operation*, 4>;

  Snapshot& out_;
  Reach reach_;
  llvm::SmallDenseMap<Operation*, uint32_t, 4> ordinals_;
  llvm::DenseMap<Block*, Selection> selected_;
  llvm::SmallDenseMap<const void*, uint32_t, 16> positions_;
  llvm::SmallDenseMap<std::pair<const void*, size_t>, uint32_t, 4> properties_;
  llvm::SmallDenseMap<mlir::Value, uint32_t, 16> values_;
  llvm::SmallDenseMap<Block*, uint32_t, 4> blocks_;
};

Snapshot::Snapshot(std::span<const MlirOperation> targets, Reach reach)
    : context_(mlirOperationGetContext(targets.front())) {
  words_.reserve(32);
  const Writer writer(*this, targets, reach);
}

Digest Snapshot::digest() const {
  const std::array both{digestOf(structure()), digestOf(bytesOfAll(identities_))};
  return digestOf({reinterpret_cast<const char*>(&both), sizeof both});
}

std::string_view Snapshot::structure() const { return bytesOfAll(words_); }

std::string Snapshot::attributes() const {
  mlir::MLIRContext* context = unwrap(context_);
  Operation* holder = makeCarrier(context, {}, 1);
  Block& list = holder->getRegion(0).emplaceBlock();
  for (const auto [kind, object] : entries_) {
    list.push_back(makeCarrier(context));
    mlir::Attribute& carried = carriedBy(list.back());
    if (kind == Entry::Kind::Attribute) {
      carried = mlir::Attribute::getFromOpaquePointer(object);
    } else if (kind == Entry::Kind::Type) {
      carried = mlir::TypeAttr::get(mlir::Type::getFromOpaquePointer(object));
    } else {
      carried = static_cast<Operation*>(const_cast<void*>(object))->getPropertiesAsAttribute();
    }
  }
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  (void)mlir::writeBytecodeToFile(holder, stream);  // It fails only for a version out of range.
  holder->destroy();
  return bytes;
}

class RebuiltSnapshot::Reader {
 public:
  Reader(mlir::MLIRContext* context, std::string_view structure)
      : context_(context), rest_(structure) {}

  ~Reader() {
    for (Operation* top : roots_) top->dropAllReferences();
    for (Operation* top : roots_) top->destroy();
  }

  bool readAttributes(std::string_view bytes) {
    Block holder;
    const mlir::ParserConfig config(context_, /*verifyAfterParse=*/false);
    if (failed(mlir::readBytecodeFile(llvm::MemoryBufferRef(bytes, ""), &holder, config))) {
      return false;
    }
    for (Operation& carrier : holder.front().getRegion(0).front()) {
      attributes_.push_back(carriedBy(carrier));
    }
    return true;
  }

  std::vector<MlirOperation> readTargets() {
    for (uint32_t count = get(); count > 0; --count) roots_.push_back(readOperation());
    for (const auto& [number, stub] : stubs_) {
      Block* block = (*stub->user_begin())->getBlock();
      if (block) {
        block->push_front(stub);
      } else {
        roots_.push_back(stub);
      }
    }
    for (const auto& [number, block] : blocks_) {
      if (block->getParent()) continue;
      roots_.emplace_back(makeCarrier(context_, {}, 1))->getRegion(0).push_back(block);
    }
    std::vector<MlirOperation> targets(get());
    for (MlirOperation& target : targets) target = wrap(operations_[get()]);
    return targets;
  }

 private:
  uint32_t get() {
    uint32_t word = 0;
    std::memcpy(&word, rest_.data(), sizeof word);
    rest_.remove_prefix(sizeof word);
    return word;
  }

  mlir::Attribute getAttribute() {
    const uint32_t position = get();
    return position == kNone ? nullptr : attributes_[position];
  }

  mlir::Type getType() { return llvm::cast<mlir::TypeAttr>(getAttribute()).getValue(); }

  mlir::Location getLocation() {
    const mlir::Attribute location = getAttribute();
    return location ? llvm::cast<mlir::LocationAttr>(location) : mlir::UnknownLoc::get(context_);
  }

  Block* getBlock() {
    Block*& block = blocks_[get()];
    return block ? block : block = new Block;
  }

  mlir::Value getOperand() {
    const uint32_t number = get();
    const mlir::Type type = getType();
    mlir::Value& value = values_[number];
    if (!value) value = (stubs_[number] = makeCarrier(context_, type))->getResult(0);
    return value;
  }

  void define(uint32_t number, mlir::Value value) {
    values_[number] = value;
    if (Operation* stub = stubs_.lookup(number)) {
      stub->getResult(0).replaceAllUsesWith(value);
      stub->destroy();
      stubs_.erase(number);
    }
  }

  Operation* readOperation() {
    const mlir::OperationName name(llvm::cast<mlir::StringAttr>(getAttribute()), context_);
    const mlir::Location location = getLocation();
    const auto attributes = llvm::cast<mlir::DictionaryAttr>(getAttribute());
    const mlir::Attribute properties = getAttribute();
    llvm::SmallVector<uint32_t> results(get());
    llvm::SmallVector<mlir::Type> types;
    for (uint32_t& result : results) {
      result = get();
      types.push_back(getType());
    }
    llvm::SmallVector<mlir::Value> operands(get());
    for (mlir::Value& operand : operands) operand = getOperand();
    llvm::SmallVector<Block*> successors(get());
    for (Block*& successor : successors) successor = getBlock();
    Operation* op = operations_.emplace_back(
        Operation::create(location, name, types, operands, attributes, nullptr, successors, get()));
    if (properties) setProperties(op, properties);
    for (const auto [number, result] : llvm::zip(results, op->getResults())) define(number, result);
    for (mlir::Region& region : op->getRegions()) {
      for (uint32_t count = get(); count > 0; --count) region.push_back(readBlock());
    }
    return op;
  }

  static void setProperties(Operation* op, mlir::Attribute properties) {
    if (succeeded(op->setPropertiesFromAttribute(properties, [&] { return op->emitError(); }))) {
      return;
    }
    // That stops at the first which is missing or wrong, and those are the ones to be tried.
    if (const auto entries = llvm::dyn_cast<mlir::DictionaryAttr>(properties)) {
      for (const mlir::NamedAttribute entry : entries) {
        op->setInherentAttr(entry.getName(), entry.getValue());
      }
    }
  }

  Block* readBlock() {
    Block* block = getBlock();
    for (uint32_t count = get(); count > 0; --count) {
      const uint32_t number = get();
      const mlir::Type type = getType();
      define(number, block->addArgument(type, getLocation()));
    }
    for (uint32_t count = get(); count > 0; --count) block->push_back(readOperation());
    return block;
  }

  mlir::MLIRContext* context_;
  std::string_view rest_;
  std::vector<mlir::Attribute> attributes_;
  std::vector<Operation*> roots_;
  std::vector<Operation*> operations_;
  llvm::DenseMap<uint32_t, mlir::Value> values_;
  llvm::DenseMap<uint32_t, Operation*> stubs_;  // For values that are used but not yet defined.
  llvm::DenseMap<uint32_t, Block*> blocks_;
};

RebuiltSnapshot::RebuiltSnapshot(MlirContext context, std::string_view structure,
                                 std::string_view attributes)
    : reader_(std::make_unique<Reader>(unwrap(context), structure)) {
  if (reader_->readAttributes(attributes)) targets_ = reader_->readTargets();
}

RebuiltSnapshot::~RebuiltSnapshot() = default;

}  // namespace safe_mlir::native
