#include "support/terminal.h"

#include <gtest/gtest.h>

namespace dangle {

TEST(Terminal, OrdinaryTextIsUntouched) {
  const std::string text = "été\t日本 \U0001f600 a\\b\n";
  EXPECT_EQ(harmless(text), text);
}

TEST(Terminal, ControlCharactersAreSpelledOut) {
  EXPECT_EQ(harmless("\033[2J\r\x7f\u009b\u2028 a\r\nb"), "\\x1b[2J\\x0d\\x7f\\u009b\\u2028 a\nb");
}

TEST(Terminal, StrayOverlongSurrogateAndCutSequencesAreSpelledOut) {
  EXPECT_EQ(valid_utf8("\xff \xc0\xaf \xed\xa0\x80 \033 \xe6\x97"),
            "\\xff \\xc0\\xaf \\xed\\xa0\\x80 \033 \\xe6\\x97");
}

TEST(Terminal, OneLineCutsBetweenCharacters) {
  EXPECT_EQ(one_line("é\néééé", 6), "é éééé");
  EXPECT_EQ(one_line("é\nééééé", 6), "é é...");
}

}  // namespace dangle
