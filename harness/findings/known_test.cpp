#include "findings/known.h"

#include <gtest/gtest.h>

#include "support/error.h"

namespace dangle {

struct KnownFile : testing::Test {
  std::string complaint_about(const std::string& text) const {
    write_file(file, text);
    try {
      load_known(file);
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }

  ScratchFolder folder;
  fs::path file = folder.path() / "known.toml";
};

TEST_F(KnownFile, AnIdIsEnough) {
  write_file(file, "\xef\xbb\xbf[[bug]]\r\nid = ' a '");
  std::vector<Finding> findings = {{.id = "a"}, {.id = "b", .known = "stale"}};
  mark_known(findings, load_known(file));
  EXPECT_NE(findings[0].known, "");
  EXPECT_EQ(findings[1].known, "");
}

TEST_F(KnownFile, MistakesAreNamedWithTheirLine) {
  std::string deep = "a";
  for (int level = 0; level < 100'000; ++level) deep += ".a";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"format = 2\nnovel = 1", "known.toml:1: format 2 is newer"},
      {"\n[[bugs]]\nid = 'a'", "known.toml:2: unknown key \"bugs\""},
      {"[bug]\nid = 'a'", "known.toml:1: start each entry with [[bug]]"},
      {"[[bug]]\nid = 'a'\n[[bug]]\nreason = 'b'", "known.toml:3: this entry has no id"},
      {"[[bug]]\nid = 'a'\n[[bug]]\nid = 'a'", "known.toml:3: a is already listed on line 1"},
      {"[[bug]]\nid = 12", "known.toml:2: id must be text"},
      {"[[bug]]\nid = unquoted", "known.toml:2: "},
      {"[[bug]]\nid = 'a'\nkind = 'odd'", "known.toml:3: unknown kind"},
      {"[[bug]]\nid = 'caf\xe9'", "known.toml:2: this is not UTF-8"},
      {deep + " = 1", "known.toml:1: over the limit"}};
  for (const auto& [text, expected] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, expected, complaint_about(text));
}

TEST_F(KnownFile, AcceptKeepsTheTextAndAnyScript) {
  const std::string typed = "# Ours.\r\n[[bug]]\r\nid = 'typed'";
  write_file(file, typed);
  std::vector<Finding> findings = {{.id = "typed"}};
  for (const char* script : {"\nx = '\\n'\n", "s = '''é'''\n", "a\r\n\033\x7f\"\"\"'"}) {
    findings.push_back({.id = finding_id(script), .cause = "a \"cause\"", .script = script});
    findings.back().failure.sites.used = Site{"a.py", 3, "x\ty", {"f", "g"}};
  }
  EXPECT_EQ(accept_findings(file, findings, "two\nlines"), 3U);
  EXPECT_EQ(accept_findings(file, findings, "again"), 0U);
  EXPECT_TRUE(read_file(file).starts_with(typed + "\r\n"));

  const std::vector<KnownBug> bugs = load_known(file);
  ASSERT_EQ(bugs.size(), 4U);
  for (size_t index = 1; index < bugs.size(); ++index) {
    EXPECT_EQ(bugs[index].script, findings[index].script);
    EXPECT_EQ(bugs[index].cause, findings[index].cause);
    EXPECT_EQ(bugs[index].reason, "two\nlines");
    EXPECT_EQ(bugs[index].seen->sites.used->frames, findings[index].failure.sites.used->frames);
  }
}

TEST_F(KnownFile, AGroupThatHasGrownFailsUntilItIsAcceptedAgain) {
  std::vector<Finding> group = {{.id = "a", .cause = "A", .diagnosis = Cause{}, .also_in = {"B"}}};
  accept_findings(file, group, "first");
  group[0].also_in.emplace_back("C");
  mark_known(group, load_known(file));
  EXPECT_EQ(group[0].known, "");
  EXPECT_EQ(accept_findings(file, group, "second"), 1U);
  mark_known(group, load_known(file));
  EXPECT_EQ(group[0].known, "first");
  EXPECT_EQ(accept_findings(file, group, "third"), 0U);
}

TEST_F(KnownFile, AcceptLeavesAloneAFileThatItWouldBreak) {
  write_file(file, "bug = [{id = 'a'}]");
  EXPECT_THROW(accept_findings(file, {{.id = "b"}}, ""), Error);
  EXPECT_EQ(read_file(file), "bug = [{id = 'a'}]");
}

}  // namespace dangle
