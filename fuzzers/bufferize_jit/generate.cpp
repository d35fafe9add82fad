// Reads bytes as a program. A statement is five bytes: a letter for its opcode, a literal, and
// three that choose operands, counting back from the newest value. '.' ends a block, and the four
// bytes after it choose the block's results.
#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "program.h"

namespace bufferize_jit {
namespace {

// In the order of Opcode.
constexpr std::string_view kLetters = "kadnfgxiXIpjectmrs?LC.";
static_assert(kLetters.find('C') == static_cast<size_t>(Opcode::kCall));

constexpr int kMostStatements = 32;
constexpr int kDeepest = 3;
constexpr int kLongestSide = 6;

struct Record {
  size_t letter;
  uint8_t literal;
  std::array<uint8_t, 3> picks;
};

class Generator {
 public:
  explicit Generator(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  Program run() && {
    program_.main = block({kArguments.begin(), kArguments.end()}, {}, true);
    return std::move(program_);
  }

 private:
  Record next() {
    if (bytes_.size() < 5) return {kLetters.find('.'), 0, {0, 1, 0}};
    const size_t letter = kLetters.find(static_cast<char>(bytes_[0]));
    const Record record{letter == std::string_view::npos ? bytes_[0] % kLetters.size() : letter,
                        bytes_[1],
                        {bytes_[2], bytes_[3], bytes_[4]}};
    bytes_ = bytes_.subspan(5);
    return record;
  }

  Shape shape(Value value) const { return program_.shapes[value]; }

  std::vector<Value> define(const std::vector<Shape>& shapes) {
    std::vector<Value> values;
    for (const Shape& one : shapes) {
      values.push_back(static_cast<Value>(program_.shapes.size()));
      program_.shapes.push_back(one);
      visible_.push_back(values.back());
    }
    return values;
  }

  Value add(Opcode opcode, uint8_t literal, std::vector<Value> operands, Shape result) {
    used_.insert(operands.begin(), operands.end());
    statements_->push_back({opcode, literal, std::move(operands), define({result})});
    return visible_.back();
  }

  // A visible value that fits, or else a new one of the shape `fallback`.
  template <typename Fits>
  Value pick(uint8_t choice, Shape fallback, Fits fits) {
    std::vector<Value> found;
    std::copy_if(visible_.rbegin(), visible_.rend(), std::back_inserter(found),
                 [&](Value value) { return fits(shape(value)); });
    if (found.empty()) {
      found.push_back(choice % 2 == 0 ? add(Opcode::kDense, choice, {}, fallback)
                                      : add(Opcode::kGenerate, 0, {scalar(choice)}, fallback));
    }
    return found[choice % 16 % found.size()];
  }

  Value shaped(uint8_t choice, Shape wanted) {
    return pick(choice, wanted, [&](Shape one) { return one == wanted; });
  }
  // Every function has a scalar argument and a tensor argument, so these two find one.
  Value scalar(uint8_t choice) { return shaped(choice, {}); }
  Value tensor(uint8_t choice) {
    return pick(choice, {1, 1}, [](Shape one) { return !one.isScalar(); });
  }

  // Folds the values that nothing uses into a result; else most of a program would be dead code.
  void observeUnused(Block& body) {
    std::vector<Value> unused;
    for (const Statement& one : body.statements) {
      std::ranges::copy_if(one.results, std::back_inserter(unused),
                           [&](Value value) { return !used_.contains(value); });
    }
    if (unused.empty()) return;
    Value& result = body.results.back();
    const bool isScalar = shape(result).isScalar();
    Value total = isScalar ? result : scalar(0);
    for (Value value : unused) {
      if (!shape(value).isScalar()) value = add(Opcode::kSum, 0, {value}, {});
      total = add(Opcode::kArithmetic, /*subi*/ 1, {value, total}, {});
    }
    result =
        isScalar ? total : add(Opcode::kInsert, 0, {total, result, total, total}, shape(result));
  }

  // With no `results` given, it returns what main does.
  Block block(const std::vector<Shape>& arguments, const std::vector<Shape>& results,
              bool isolated) {
    Block made;
    const std::vector<Value> outerValues = visible_;
    std::vector<Statement>* outerStatements = std::exchange(statements_, &made.statements);
    if (isolated) visible_.clear();
    made.arguments = define(arguments);
    ++depth_;
    Record record = next();
    for (; kLetters[record.letter] != '.' && budget_-- > 0; record = next()) statement(record);
    --depth_;
    const auto [a, b, c] = record.picks;
    made.results = results.empty() ? std::vector{tensor(a), tensor(b), scalar(c)}
                                   : std::vector{shaped(a, results[0]), shaped(b, results[1])};
    used_.insert(made.results.begin(), made.results.end());
    observeUnused(made);
    visible_ = outerValues;
    statements_ = outerStatements;
    return made;
  }

  void nest(Opcode opcode, const Record& record) {
    const Value first = tensor(record.picks[0]);
    const Value second = tensor(record.picks[1]);
    const std::vector results{shape(first), shape(second)};
    Statement made{opcode, 0, {scalar(record.picks[2])}};
    if (opcode == Opcode::kIf) {
      made.blocks = {block({}, results, false), block({}, results, false)};
    } else {
      made.operands.insert(made.operands.end(), {first, second});
      made.blocks = {block({{}, results[0], results[1]}, results, opcode == Opcode::kCall)};
    }
    made.results = define(results);
    used_.insert(made.operands.begin(), made.operands.end());
    statements_->push_back(std::move(made));
  }

  // Returns the last value that it defines. Operands stand in braces, which fix the order in which
  // they are picked.
  Value statement(const Record& record) {
    const auto opcode = static_cast<Opcode>(record.letter);
    const uint8_t literal = record.literal;
    const auto [a, b, c] = record.picks;
    const Value source = tensor(a);
    const Shape size = shape(source);
    const auto within = [&](Shape most) {
      return Shape{1 + (literal % most.rows), 1 + (literal / 4 % most.columns)};
    };
    const auto make = [&](std::vector<Value> operands, Shape result) {
      return add(opcode, literal, std::move(operands), result);
    };
    switch (opcode) {
      case Opcode::kScalar:
        return make({}, {});
      case Opcode::kArithmetic:
        return make({scalar(a), scalar(b)}, {});
      case Opcode::kDense:
        return make({}, within({4, 4}));
      case Opcode::kEmptyFill:
      case Opcode::kGenerate:
        return make({scalar(a)}, within({4, 4}));
      case Opcode::kFill:
        return make({scalar(b), source}, size);
      case Opcode::kExtract:
        return make({source, scalar(b), scalar(c)}, {});
      case Opcode::kInsert:
        return make({scalar(literal), source, scalar(b), scalar(c)}, size);
      case Opcode::kExtractSlice:
        return make({source, scalar(b), scalar(c)}, within(size));
      case Opcode::kInsertSlice: {
        const Value part = pick(b, size, [&](Shape one) {
          return !one.isScalar() && one.rows <= size.rows && one.columns <= size.columns;
        });
        return make({part, source, scalar(c), scalar(literal)}, size);
      }
      case Opcode::kPad:
        if (std::max(size.rows, size.columns) >= kLongestSide) return source;
        return make({source, scalar(b)}, {size.rows + 1, size.columns + 1});
      case Opcode::kConcat: {
        const Value below = pick(b, size, [&](Shape one) { return one.columns == size.columns; });
        const int rows = size.rows + shape(below).rows;
        return rows > kLongestSide ? source : make({source, below}, {rows, size.columns});
      }
      case Opcode::kElementwise:
        return make({source, shaped(b, size), shaped(c, size)}, size);
      case Opcode::kCopy:
        return make({source, shaped(b, size)}, size);
      case Opcode::kTranspose: {
        const Shape turned{size.columns, size.rows};
        return make({source, shaped(b, turned)}, turned);
      }
      case Opcode::kMatmul: {
        const Value right =
            pick(b, {size.columns, size.rows}, [&](Shape one) { return one.rows == size.columns; });
        const Shape product{size.rows, shape(right).columns};
        return make({source, right, shaped(c, product)}, product);
      }
      case Opcode::kSum:
        return make({source}, {});
      case Opcode::kSelect:
        return make({scalar(c), source, shaped(b, size)}, size);
      case Opcode::kIf:
      case Opcode::kFor:
      case Opcode::kCall:
        if (depth_ <= kDeepest) nest(opcode, record);
        break;
    }
    return visible_.back();
  }

  std::span<const uint8_t> bytes_;
  Program program_;
  std::vector<Value> visible_;
  std::set<Value> used_;
  std::vector<Statement>* statements_ = nullptr;
  int depth_ = 0;
  int budget_ = kMostStatements;
};

}  // namespace

Program generate(std::span<const uint8_t> bytes) { return Generator(bytes).run(); }

Data sample(Shape shape, uint32_t seed) {
  Data data{shape, std::vector<uint32_t>(std::max(1, shape.rows * shape.columns))};
  for (uint32_t index = 0; index < data.elements.size(); ++index) {
    data.elements[index] = seed + (index * (index + 6));
  }
  return data;
}

}  // namespace bufferize_jit
