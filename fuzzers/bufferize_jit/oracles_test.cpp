// Plants a fault for each oracle in a program that is really compiled and run.
#include "oracles.h"

#include <gtest/gtest.h>

namespace bufferize_jit {
namespace {

const std::vector kInputs{sample(kArguments[0], 5), sample(kArguments[1], 10),
                          sample(kArguments[2], 20)};

// Returns its arguments, after `body`.
std::string identity(const std::string& body) {
  return R"(
    func.func @main(%s: i32, %a: tensor<3x3xi32>, %b: tensor<2x4xi32>)
        -> (tensor<3x3xi32>, tensor<2x4xi32>, i32) {)" +
         body + "\nreturn %a, %b, %s : tensor<3x3xi32>, tensor<2x4xi32>, i32 }";
}
const std::vector kIdentity{kInputs[1], kInputs[2], kInputs[0]};

// Its result needs a temporary buffer: the sum of a generated tensor.
Program withTemporary() {
  const std::string bytes = "g5000r0000";
  return generate({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

void runAndJudge(const std::string& text, const std::vector<Data>& expected, Deallocation compiled,
                 Deallocation claimed) {
  judge(run(text, kInputs, {.deallocation = compiled}), expected, {.deallocation = claimed}, text);
}

using enum Deallocation;

TEST(BufferizeJitOracles, AcceptASoundRun) {
  const Program program = withTemporary();
  const Outcome outcome = run(print(program), kInputs, {});
  judge(outcome, evaluate(program, kInputs), {}, "");
  // Rows 0 1 and 5 6.
  EXPECT_EQ(outcome.results.at(2).elements, std::vector<uint32_t>{12});
  EXPECT_GT(outcome.buffers.freed, 0U);
}

TEST(BufferizeJitOracles, NoticeARefusal) {
  const std::string text = identity(
      "%x = builtin.unrealized_conversion_cast to tensor<i32>\n"
      "%y = tensor.extract %x[] : tensor<i32>\n"
      "vector.print %y : i32");
  EXPECT_DEATH(runAndJudge(text, kIdentity, kOn, kOn), "ASSERTION FAILED: valid program refused");
}

TEST(BufferizeJitOracles, NoticeAWrongResult) {
  const Program program = withTemporary();
  std::string text = print(program);
  text.replace(text.find("muli"), 4, "addi");
  EXPECT_DEATH(runAndJudge(text, evaluate(program, kInputs), kOn, kOn),
               "ASSERTION FAILED: result differs");
}

TEST(BufferizeJitOracles, NoticeAnInvalidFree) {
  const std::string text = identity(
      "%m = memref.alloca() : memref<i32>\n"
      "memref.dealloc %m : memref<i32>");
  EXPECT_DEATH(runAndJudge(text, kIdentity, kOff, kOff),
               "ASSERTION FAILED: freed a buffer that was not live");
}

TEST(BufferizeJitOracles, NoticeMissingAndUnwantedFrees) {
  const Program program = withTemporary();
  const std::vector<Data> expected = evaluate(program, kInputs);
  EXPECT_DEATH(runAndJudge(print(program), expected, kOff, kLater),
               "ASSERTION FAILED: fewer frees");
  EXPECT_DEATH(runAndJudge(print(program), expected, kOn, kOff),
               "ASSERTION FAILED: freed a buffer with deallocation off");
}

}  // namespace
}  // namespace bufferize_jit
