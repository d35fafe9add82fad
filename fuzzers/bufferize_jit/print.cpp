// Writes a program as MLIR, by filling in one pattern for each opcode.
#include <map>
#include <string_view>

#include "program.h"

namespace bufferize_jit {
namespace {

// In a pattern, $0 is the first operand and $T0 its type; $r, $s, $Tr and $Ts are the results.
// $r is also the prefix of the pattern's own values.
const std::map<Opcode, std::string_view> kPatterns{
    {Opcode::kScalar, "$r = arith.constant $K : i32"},
    {Opcode::kArithmetic, "$r = arith.$A $0, $1 : i32"},
    {Opcode::kDense, "$r = arith.constant dense<$K> : $Tr"},
    {Opcode::kEmptyFill, R"($r.e = tensor.empty() : $Tr
$r = linalg.fill ins($0 : i32) outs($r.e : $Tr) -> $Tr)"},
    {Opcode::kFill, "$r = linalg.fill ins($0 : i32) outs($1 : $Tr) -> $Tr"},
    {Opcode::kGenerate, R"($r = tensor.generate {
^bb0($r.i: index, $r.j: index):
$r.row = arith.index_cast $r.i : index to i32
$r.column = arith.index_cast $r.j : index to i32
$r.product = arith.muli $0, $r.row : i32
$r.sum = arith.addi $r.product, $r.column : i32
tensor.yield $r.sum : i32
} : $Tr)"},
    {Opcode::kExtract, "$P$r = tensor.extract $0[$r.i, $r.j] : $T0"},
    {Opcode::kInsert, "$P$r = tensor.insert $0 into $1[$r.i, $r.j] : $T1"},
    {Opcode::kExtractSlice, "$P$r = tensor.extract_slice $0[$r.i, $r.j] [$Z] [1, 1] : $T0 to $Tr"},
    {Opcode::kInsertSlice,
     "$P$r = tensor.insert_slice $0 into $1[$r.i, $r.j] [$Z] [1, 1] : $T0 into $T1"},
    {Opcode::kPad, R"($r = tensor.pad $0 low[1, 0] high[0, 1] {
^bb0($r.i: index, $r.j: index):
tensor.yield $1 : i32
} : $T0 to $Tr)"},
    {Opcode::kConcat, "$r = tensor.concat dim(0) $0, $1 : ($T0, $T1) -> $Tr"},
    {Opcode::kElementwise, R"($r = linalg.generic #elementwise
ins($0, $1 : $Tr, $Tr) outs($2 : $Tr) {
^bb0($r.a: i32, $r.b: i32, $r.out: i32):
$r.both = arith.$A $r.a, $r.b : i32
$r.sum = arith.addi $r.both, $r.out : i32
linalg.yield $r.sum : i32
} -> $Tr)"},
    {Opcode::kCopy, "$r = linalg.copy ins($0 : $Tr) outs($1 : $Tr) -> $Tr"},
    {Opcode::kTranspose, "$r = linalg.transpose ins($0 : $T0) outs($1 : $Tr) permutation = [1, 0]"},
    {Opcode::kMatmul, "$r = linalg.matmul ins($0, $1 : $T0, $T1) outs($2 : $Tr) -> $Tr"},
    {Opcode::kSum, R"($r.zero = arith.constant dense<0> : tensor<i32>
$r.sum = linalg.reduce { arith.addi } ins($0 : $T0) outs($r.zero : tensor<i32>) dimensions = [0, 1]
$r = tensor.extract $r.sum[] : tensor<i32>)"},
    {Opcode::kSelect, R"($r.odd = arith.trunci $0 : i32 to i1
$r = arith.select $r.odd, $1, $2 : $Tr)"},
    {Opcode::kIf, R"($r.odd = arith.trunci $0 : i32 to i1
$r, $s = scf.if $r.odd -> ($Tr, $Ts) {
$B0} else {
$B1})"},
    {Opcode::kFor, R"($r.zero = arith.constant 0 : i32
$r.one = arith.constant 1 : i32
$r.three = arith.constant 3 : i32
$r.trips = arith.andi $0, $r.three : i32
$r, $s = scf.for $a0 = $r.zero to $r.trips step $r.one
iter_args($a1 = $1, $a2 = $2) -> ($Tr, $Ts) : i32 {
$B0})"},
    {Opcode::kCall, "$r, $s = func.call $F($0, $1, $2) : (i32, $Tr, $Ts) -> ($Tr, $Ts)"},
};

constexpr std::string_view kPosition = R"($r.places = arith.constant $N : i32
$r.wrapped = arith.remui $0, $r.places : i32
$r = arith.index_cast $r.wrapped : i32 to index
)";

constexpr std::string_view kPreamble = R"(#same = affine_map<(i, j) -> (i, j)>
#elementwise = {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}
)";

// No key is the start of another.
using Fields = std::map<std::string, std::string>;

std::string fill(std::string_view pattern, const Fields& fields) {
  std::string text(pattern);
  for (const auto& [key, value] : fields) {
    for (size_t at = 0; (at = text.find("$" + key, at)) != std::string::npos; at += value.size()) {
      text.replace(at, key.size() + 1, value);
    }
  }
  return text;
}

template <typename Range, typename Show>
std::string join(const Range& items, Show show) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
  return text;
}

std::string name(Value value) { return "%v" + std::to_string(value); }

std::string constant(const Data& data) {
  const auto decimal = [](uint32_t element) { return std::to_string(element); };
  if (data.shape.isScalar()) return decimal(data.elements[0]);
  std::vector<std::span<const uint32_t>> rows;
  for (size_t at = 0; at < data.elements.size(); at += data.shape.columns) {
    rows.emplace_back(&data.elements[at], data.shape.columns);
  }
  return "[" + join(rows, [&](auto row) { return "[" + join(row, decimal) + "]"; }) + "]";
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string run() && {
    function("@main", program_.main);
    return std::string(kPreamble) + functions_;
  }

 private:
  std::string type(Value value) const {
    const Shape shape = program_.shapes[value];
    if (shape.isScalar()) return "i32";
    return "tensor<" + std::to_string(shape.rows) + "x" + std::to_string(shape.columns) + "xi32>";
  }

  std::string types(const std::vector<Value>& values) const {
    return join(values, [&](Value value) { return type(value); });
  }

  void function(const std::string& head, const Block& body) {
    const std::string text = block(body, "func.return");
    functions_ += "func.func " + head + "(" +
                  join(body.arguments, [&](Value one) { return name(one) + ": " + type(one); }) +
                  ") -> (" + types(body.results) + ") {\n" + text + "}\n";
  }

  std::string block(const Block& body, const std::string& terminator) {
    std::string text;
    for (const Statement& one : body.statements) text += statement(one) + "\n";
    return text + terminator + " " + join(body.results, name) + " : " + types(body.results) + "\n";
  }

  // The last two operands place a part within the operand before them.
  void addPosition(const Statement& one, Fields& fields) const {
    const auto last = one.operands.rbegin();
    const Shape whole = program_.shapes[last[2]];
    Shape part = program_.shapes[one.operands.size() == 4 ? one.operands[0] : one.results[0]];
    if (part.isScalar()) part = {1, 1};
    const auto position = [&](const char* suffix, Value scalar, int places) {
      return fill(kPosition, {{"r", name(one.results[0]) + suffix},
                              {"0", name(scalar)},
                              {"N", std::to_string(places)}});
    };
    fields["P"] = position(".i", last[1], whole.rows - part.rows + 1) +
                  position(".j", last[0], whole.columns - part.columns + 1);
    fields["Z"] = std::to_string(part.rows) + ", " + std::to_string(part.columns);
  }

  std::string statement(const Statement& one) {
    const std::string_view pattern = kPatterns.at(one.opcode);
    Fields fields{{"r", name(one.results.front())},
                  {"s", name(one.results.back())},
                  {"Tr", type(one.results.front())},
                  {"Ts", type(one.results.back())},
                  {"A", kArithmeticNames[one.literal % kArithmeticNames.size()]},
                  {"K", constant(sample(program_.shapes[one.results[0]], one.literal))}};
    for (size_t index = 0; index < one.operands.size(); ++index) {
      fields[std::to_string(index)] = name(one.operands[index]);
      fields["T" + std::to_string(index)] = type(one.operands[index]);
    }
    if (pattern.starts_with("$P")) addPosition(one, fields);
    if (one.opcode == Opcode::kCall) {
      fields["F"] = "@f" + std::to_string(one.results[0]);
      function("private " + fields["F"], one.blocks[0]);
      return fill(pattern, fields);
    }
    for (size_t index = 0; index < one.blocks.size(); ++index) {
      const Block& body = one.blocks[index];
      fields["B" + std::to_string(index)] = block(body, "scf.yield");
      for (size_t argument = 0; argument < body.arguments.size(); ++argument) {
        fields["a" + std::to_string(argument)] = name(body.arguments[argument]);
      }
    }
    return fill(pattern, fields);
  }

  const Program& program_;
  std::string functions_;
};

}  // namespace

std::string print(const Program& program) { return Printer(program).run(); }

}  // namespace bufferize_jit
