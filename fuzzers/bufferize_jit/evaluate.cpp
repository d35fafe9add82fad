// The reference result of a program: every value is a fresh vector, and nothing is done in place.
#include <numeric>

#include "program.h"

namespace bufferize_jit {
namespace {

uint32_t at(const Data& data, int row, int column) {
  return data.elements.at((row * data.shape.columns) + column);
}

Data number(uint32_t value) { return {{}, {value}}; }

template <typename Element>
Data tabulate(Shape shape, Element element) {
  Data data{shape, {}};
  for (int row = 0; row < shape.rows; ++row) {
    for (int column = 0; column < shape.columns; ++column) {
      data.elements.push_back(element(row, column));
    }
  }
  return data;
}

uint32_t combine(uint8_t choice, uint32_t a, uint32_t b) {
  return std::array{a + b, a - b, a * b, a ^ b}[choice % kArithmeticNames.size()];
}

int position(const Data& scalar, int whole, int part) {
  return static_cast<int>(scalar.elements[0] % (whole - part + 1));
}

Data slice(const Data& whole, Shape part, const Data& row, const Data& column) {
  const int top = position(row, whole.shape.rows, part.rows);
  const int left = position(column, whole.shape.columns, part.columns);
  return tabulate(part, [&](int i, int j) { return at(whole, top + i, left + j); });
}

Data overwrite(const Data& part, const Data& whole, const Data& row, const Data& column) {
  const int top = position(row, whole.shape.rows, part.shape.rows);
  const int left = position(column, whole.shape.columns, part.shape.columns);
  return tabulate(whole.shape, [&](int i, int j) {
    const bool inside =
        i >= top && i < top + part.shape.rows && j >= left && j < left + part.shape.columns;
    return inside ? at(part, i - top, j - left) : at(whole, i, j);
  });
}

class Evaluator {
 public:
  explicit Evaluator(const Program& program) : program_(program), values_(program.shapes.size()) {}

  std::vector<Data> run(const Block& block, const std::vector<Data>& arguments) {
    write(block.arguments, arguments);
    for (const Statement& statement : block.statements) {
      write(statement.results, run(statement, read(statement.operands)));
    }
    return read(block.results);
  }

 private:
  std::vector<Data> read(const std::vector<Value>& values) const {
    std::vector<Data> data;
    data.reserve(values.size());
    for (const Value value : values) data.push_back(values_[value]);
    return data;
  }

  void write(const std::vector<Value>& values, const std::vector<Data>& data) {
    for (size_t index = 0; index < values.size(); ++index) values_[values[index]] = data.at(index);
  }

  std::vector<Data> run(const Statement& statement, const std::vector<Data>& in) {
    const Shape shape = program_.shapes[statement.results[0]];
    const uint8_t literal = statement.literal;
    const auto scalar = [&](int index) { return in[index].elements[0]; };
    switch (statement.opcode) {
      case Opcode::kScalar:
      case Opcode::kDense:
        return {sample(shape, literal)};
      case Opcode::kArithmetic:
        return {number(combine(literal, scalar(0), scalar(1)))};
      case Opcode::kEmptyFill:
      case Opcode::kFill:
        return {tabulate(shape, [&](int, int) { return scalar(0); })};
      case Opcode::kGenerate:
        return {tabulate(shape, [&](int i, int j) { return (scalar(0) * i) + j; })};
      case Opcode::kExtract:
        return {number(slice(in[0], {1, 1}, in[1], in[2]).elements[0])};
      case Opcode::kInsert:
        return {overwrite({{1, 1}, in[0].elements}, in[1], in[2], in[3])};
      case Opcode::kExtractSlice:
        return {slice(in[0], shape, in[1], in[2])};
      case Opcode::kInsertSlice:
        return {overwrite(in[0], in[1], in[2], in[3])};
      case Opcode::kPad:
        return {tabulate(shape, [&](int i, int j) {
          return i == 0 || j == shape.columns - 1 ? scalar(1) : at(in[0], i - 1, j);
        })};
      case Opcode::kConcat:
        return {tabulate(shape, [&, upper = in[0].shape.rows](int i, int j) {
          return i < upper ? at(in[0], i, j) : at(in[1], i - upper, j);
        })};
      case Opcode::kElementwise:
        return {tabulate(shape, [&](int i, int j) {
          return combine(literal, at(in[0], i, j), at(in[1], i, j)) + at(in[2], i, j);
        })};
      case Opcode::kCopy:
        return {in[0]};
      case Opcode::kTranspose:
        return {tabulate(shape, [&](int i, int j) { return at(in[0], j, i); })};
      case Opcode::kMatmul:
        return {tabulate(shape, [&](int i, int j) {
          uint32_t sum = at(in[2], i, j);
          for (int k = 0; k < in[0].shape.columns; ++k) sum += at(in[0], i, k) * at(in[1], k, j);
          return sum;
        })};
      case Opcode::kSum:
        return {number(std::accumulate(in[0].elements.begin(), in[0].elements.end(), 0U))};
      case Opcode::kSelect:
        return {scalar(0) % 2 == 1 ? in[1] : in[2]};
      case Opcode::kIf:
        return run(statement.blocks[scalar(0) % 2 == 1 ? 0 : 1], {});
      case Opcode::kFor: {
        std::vector carried{in[1], in[2]};
        for (uint32_t trip = 0; trip < scalar(0) % 4; ++trip) {
          carried = run(statement.blocks[0], {number(trip), carried[0], carried[1]});
        }
        return carried;
      }
      case Opcode::kCall:
        return run(statement.blocks[0], in);
    }
    return {};
  }

  const Program& program_;
  std::vector<Data> values_;
};

}  // namespace

std::vector<Data> evaluate(const Program& program, const std::vector<Data>& arguments) {
  return Evaluator(program).run(program.main, arguments);
}

}  // namespace bufferize_jit
