// A small function on tensors: what the generator makes, the printer writes and the evaluator runs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bufferize_jit {

// A matrix of i32, or with no rows and no columns a plain i32.
struct Shape {
  int rows = 0;
  int columns = 0;

  bool isScalar() const { return rows == 0; }
  bool operator==(const Shape&) const = default;
};

// Arithmetic wraps, so every order of evaluation gives the same bits.
struct Data {
  Shape shape;
  std::vector<uint32_t> elements;  // Row by row; one for a scalar.

  bool operator==(const Data&) const = default;
};

using Value = int;  // An index into Program::shapes.

// In brackets, the operands: s is a scalar, t a tensor. A position is a scalar taken modulo the
// number of places that fit, so it is always in bounds and unknown to the compiler.
enum class Opcode {
  kScalar,        // [] the constant `literal`
  kArithmetic,    // [s s]
  kDense,         // [] a constant tensor, which cannot be written in place
  kEmptyFill,     // [s] linalg.fill of tensor.empty
  kFill,          // [s t]
  kGenerate,      // [s] tensor.generate: s * row + column
  kExtract,       // [t row column]
  kInsert,        // [s t row column]
  kExtractSlice,  // [t row column]
  kInsertSlice,   // [source target row column]
  kPad,           // [t s] a row before and a column after
  kConcat,        // [t t] one below the other
  kElementwise,   // [t t out] combine(a, b) + out
  kCopy,          // [t out]
  kTranspose,     // [t out]
  kMatmul,        // [t t out]
  kSum,           // [t] linalg.reduce to a scalar
  kSelect,        // [s t t] the first if s is odd
  kIf,            // [s] the first block if s is odd, else the second
  kFor,           // [s t t] s % 4 trips; the block takes the trip number and the two tensors
  kCall,          // [s t t] the block is a private function of these
};

struct Statement;

struct Block {
  std::vector<Value> arguments;
  std::vector<Statement> statements;
  std::vector<Value> results;
};

struct Statement {
  Opcode opcode;
  uint8_t literal = 0;  // A constant, or the choice among kArithmeticNames.
  std::vector<Value> operands;
  std::vector<Value> results;
  std::vector<Block> blocks;
};

inline constexpr std::array kArithmeticNames{"addi", "subi", "muli", "xori"};

// main takes kArguments, and returns two tensors and a scalar.
struct Program {
  std::vector<Shape> shapes;
  Block main;
};

inline constexpr std::array kArguments{Shape{}, Shape{3, 3}, Shape{2, 4}};

// Any bytes give a valid program; all but the first few hundred are ignored.
Program generate(std::span<const uint8_t> bytes);
std::string print(const Program& program);
// Follows the definitions above on plain vectors. Knows nothing of MLIR or of buffers.
std::vector<Data> evaluate(const Program& program, const std::vector<Data>& arguments);

// Elements that differ from each other and with the seed.
Data sample(Shape shape, uint32_t seed);

}  // namespace bufferize_jit
