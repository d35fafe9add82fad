#include "repro/decoder.h"

#include <gtest/gtest.h>

namespace dangle {
namespace {

using namespace std::string_literals;

std::string decoded_bytewise(const std::string& bytes) {
  Decoder decoder(bytes);
  std::string text;
  for (const char byte : bytes) text += decoder.decode({&byte, 1});
  return text;
}

TEST(Decoder, ReadsEachEncoding) {
  const std::string text = "a\u00e9\u20ac\U0001f600";
  EXPECT_EQ(decoded_bytewise("\xff\xfe\x61\0\xe9\0\xac\x20\x3d\xd8\0\xde"s), text);
  EXPECT_EQ(decoded_bytewise("\xfe\xff\0\x61\0\xe9\x20\xac\xd8\x3d\xde\0"s), text);
  EXPECT_EQ(decoded_bytewise("\xff\xfe\x61\0\x3d\xd8\x62\0\0\xde\x63\0"s), "abc");
}

TEST(Decoder, LeavesOtherBytesAsTheyAre) {
  for (const std::string bytes : {"\xef\xbb\xbfprint(1)\r\n", "caf\xe9"})
    EXPECT_EQ(decoded_bytewise(bytes), bytes);
}

TEST(Decoder, TellsBinaryFromALogWithSomeGarbage) {
  EXPECT_TRUE(looks_binary("\x7f\x45LF\2\1\1\0\0\0"s));
  EXPECT_FALSE(looks_binary(std::string(200, 'x') + "\0\1\x1b[0m\r\n"s));
}

}  // namespace
}  // namespace dangle
