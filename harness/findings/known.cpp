#include "findings/known.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/trimmed.h"

namespace dangle {
namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMaxBytes = size_t{16} << 20;
constexpr size_t kMaxDotsInLine = 2000;
constexpr size_t kMaxFrames = 8;

// What is wrong and where; parse() adds the file.
struct Mistake {
  size_t line;
  std::string message;
};

[[noreturn]] void refuse(const toml::node& node, std::string message) {
  throw Mistake{node.source().begin.line, std::move(message)};
}

void check_text(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Mistake{1, "the file is UTF-16; save it as UTF-8"};
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (valid_utf8(line) != line)
      throw Mistake{number, "this is not UTF-8; save the file as UTF-8"};
    // The parser limits nested values but not dotted keys, whose tables it frees by recursion.
    if (static_cast<size_t>(std::ranges::count(line, '.')) > kMaxDotsInLine)
      throw Mistake{number, fmt::format("over the limit of {} dots in a line", kMaxDotsInLine)};
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

std::string text_in(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node && !node->is_string()) refuse(*node, fmt::format("{} must be text in quotes", key));
  return node ? node->as_string()->get() : "";
}

std::string trimmed_text_in(const toml::table& table, std::string_view key) {
  return std::string(trimmed(text_in(table, key)));
}

Site read_site(const toml::node& node) {
  const toml::table* table = node.as_table();
  if (!table) refuse(node, "a site must be a table");
  Site site{.file = text_in(*table, "file"),
            .line = (*table)["line"].value_or(0),
            .source = text_in(*table, "source")};
  if (const toml::node* frames = table->get("frames")) {
    if (!frames->is_array()) refuse(*frames, "frames must be a list");
    for (const toml::node& frame : *frames->as_array()) {
      if (!frame.is_string()) refuse(frame, "a frame must be text in quotes");
      site.frames.push_back(frame.as_string()->get());
    }
  }
  return site;
}

KnownBug read_bug(const toml::node& node) {
  if (!node.is_table()) refuse(node, "start each entry with [[bug]]");
  const toml::table& table = *node.as_table();
  KnownBug bug{trimmed_text_in(table, "id"), trimmed_text_in(table, "reason"),
               trimmed_text_in(table, "link"), text_in(table, "cause"), text_in(table, "script")};
  if (bug.id.empty()) refuse(table, "this entry has no id; add id = \"...\"");
  if (bug.reason.empty()) bug.reason = "no reason given";
  bug.is_released = !table.contains("class");
  if (const toml::node* members = table.get("also_in")) {
    if (!members->is_array()) refuse(*members, "also_in must be a list");
    for (const toml::node& member : *members->as_array())
      bug.also_in.emplace_back(member.value_or(""));
  }
  if (!table.contains("kind")) return bug;
  const std::string name = text_in(table, "kind");
  const std::optional<Kind> kind = kind_named(name);
  if (!kind) refuse(*table.get("kind"), fmt::format("unknown kind \"{}\"", name));
  bug.seen = Failure{.kind = *kind};
  for (const SiteRole& role : kRoles)
    if (const toml::node* site = table.get(role.name))
      bug.seen->sites.*role.site = read_site(*site);
  return bug;
}

std::vector<KnownBug> read_bugs(const toml::table& root) {
  if (const toml::node* format = root.get("format")) {
    const int64_t version = format->value_exact<int64_t>().value_or(0);
    if (version < 1) refuse(*format, "format must be a whole number, such as 1");
    if (version > kFormat)
      refuse(*format, fmt::format("format {} is newer than this dangle reads ({}); upgrade dangle",
                                  version, kFormat));
  }
  for (const auto& [key, node] : root)
    if (key != "format" && key != "bug")
      refuse(node, fmt::format("unknown key \"{}\"; start each entry with [[bug]]", key.str()));
  std::vector<KnownBug> bugs;
  const toml::node* entries = root.get("bug");
  if (!entries) return bugs;
  if (!entries->is_array()) refuse(*entries, "start each entry with [[bug]], in double brackets");
  std::map<std::string, size_t> lines;
  for (const toml::node& entry : *entries->as_array()) {
    bugs.push_back(read_bug(entry));
    const auto [first, fresh] = lines.emplace(bugs.back().id, entry.source().begin.line);
    if (!fresh)
      refuse(entry, fmt::format("{} is already listed on line {}", first->first, first->second));
  }
  return bugs;
}

std::vector<KnownBug> parse(std::string_view text, const fs::path& file) {
  const auto error = [&](size_t line, std::string_view message) {
    return Error(fmt::format("{}:{}: {}", file.string(), line, one_line(message)));
  };
  try {
    check_text(text);
    return read_bugs(toml::parse(text));
  } catch (const toml::parse_error& problem) {
    throw error(problem.source().begin.line, problem.description());
  } catch (const Mistake& mistake) {
    throw error(mistake.line, mistake.message);
  }
}

std::string in_quotes(std::string_view text) {
  const toml::value<std::string> value(valid_utf8(text));
  std::ostringstream stream;
  stream << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

// A script stays readable wherever TOML lets it stand as it is.
std::string script_in_quotes(const std::string& script) {
  const bool literal = script.ends_with('\n') && script.find("'''") == std::string::npos &&
                       harmless(script) == script;
  return literal ? "'''\n" + script + "'''" : in_quotes(script);
}

std::string entry_for(const Finding& finding, const std::string& reason) {
  std::string entry =
      fmt::format("\n[[bug]]\nid = {}\nreason = {}\nlink = \"\"\ncause = {}\nkind = \"{}\"\n",
                  in_quotes(finding.id), in_quotes(reason.empty() ? finding.title : reason),
                  in_quotes(finding.cause), name_of(finding.failure.kind));
  if (finding.diagnosis) entry += fmt::format("class = \"{}\"\n", name_of(finding.bug_class));
  if (!finding.also_in.empty()) {
    entry += "also_in = [\n";
    for (const std::string& member : finding.also_in) entry += "  " + in_quotes(member) + ",\n";
    entry += "]\n";
  }
  if (!finding.script.empty()) entry += "script = " + script_in_quotes(finding.script) + "\n";
  for (const SiteRole& role : kRoles) {
    const auto& site = finding.failure.sites.*role.site;
    if (!site) continue;
    std::string frames;
    for (size_t index = 0; index < site->frames.size() && index < kMaxFrames; ++index)
      frames += (index ? ", " : "") + in_quotes(site->frames[index]);
    entry += fmt::format("{} = {{ file = {}, line = {}, source = {}, frames = [{}] }}\n", role.name,
                         in_quotes(site->file), site->line, in_quotes(site->source), frames);
  }
  return entry;
}

// For a member that joined its group after the group was accepted.
std::string entry_for_member(const Finding& group, const std::string& cause,
                             const std::string& reason) {
  return entry_for({.id = finding_id(cause),
                    .cause = cause,
                    .title = group.title,
                    .bug_class = group.bug_class,
                    .diagnosis = group.diagnosis,
                    .failure = {.kind = group.failure.kind}},
                   reason);
}

// Release 0.1 read the id of a user's script off its lines, and so gave one id to different bugs.
// Such an alias counts if the script is the same, or if a run has replayed the entry and agreed.
bool alias_can_be_trusted(const KnownBug& bug, const Finding& finding) {
  return !bug.can_be_replayed() || bug.script.starts_with("# cause: ") ||
         bug.script == finding.script || bug.reason == finding.known;
}

class Index {
 public:
  explicit Index(const std::vector<KnownBug>& known) {
    for (const KnownBug& bug : known) {
      by_id_[bug.id] = &bug;
      if (!bug.is_released) by_cause_[bug.cause] = &bug;
      for (const std::string& member : bug.also_in) by_cause_[member] = &bug;
    }
  }

  const KnownBug* entry_of(const Finding& finding) const {
    if (by_id_.contains(finding.id)) return by_id_.at(finding.id);
    for (const std::string& alias : finding.aliases)
      if (by_id_.contains(alias) && alias_can_be_trusted(*by_id_.at(alias), finding))
        return by_id_.at(alias);
    return by_cause_.contains(finding.cause) ? by_cause_.at(finding.cause) : nullptr;
  }

  std::vector<std::string> unlisted_members(const Finding& finding) const {
    if (!finding.is_group()) return {};
    std::vector<std::string> members = finding.also_in;
    std::erase_if(members, [&](const std::string& each) { return by_cause_.contains(each); });
    return members;
  }

 private:
  std::map<std::string_view, const KnownBug*> by_id_, by_cause_;
};

}  // namespace

std::vector<KnownBug> load_known(const fs::path& file) {
  return parse(read_file(file, kMaxBytes), file);
}

void mark_known(std::vector<Finding>& findings, const std::vector<KnownBug>& known) {
  const Index index(known);
  for (Finding& finding : findings) {
    const KnownBug* bug = index.entry_of(finding);
    finding.known = bug && index.unlisted_members(finding).empty() ? bug->reason : "";
  }
}

size_t accept_findings(const fs::path& file, const std::vector<Finding>& findings,
                       const std::string& reason) {
  const fs::path target = fs::weakly_canonical(fs::absolute(file));  // A link stays a link.
  make_folders(target.parent_path());
  // The file is replaced, so writers take turns on its folder.
  const Descriptor turn(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (turn) flock(turn.get(), LOCK_EX);

  const fs::file_status before = fs::status(target);
  std::string text = fs::exists(before) ? read_file(file, kMaxBytes) : "";
  const std::vector<KnownBug> known = parse(text, file);
  const Index index(known);
  std::set<std::string> listed;
  for (const KnownBug& bug : known) listed.insert(bug.id);
  std::string entries;
  size_t added = 0;
  for (const Finding& finding : findings) {
    const size_t size = entries.size();
    if (index.entry_of(finding)) {
      for (const std::string& member : index.unlisted_members(finding))
        if (listed.insert(finding_id(member)).second)
          entries += entry_for_member(finding, member, reason);
    } else if (listed.insert(finding.id).second) {
      entries += entry_for(finding, reason);
    }
    added += entries.size() > size;
  }
  if (added == 0 && fs::exists(before)) return 0;

  if (text.empty())
    text =
        fmt::format("# Findings listed here do not fail a run of dangle.\nformat = {}\n", kFormat);
  if (!text.ends_with('\n')) entries.insert(0, "\n");
  const bool crlf = text.find("\r\n") != std::string::npos;
  for (const char c : entries) {
    if (crlf && c == '\n') text += '\r';
    text += c;
  }
  try {
    if (text.size() > kMaxBytes) throw Error(fmt::format("over the limit of {} bytes", kMaxBytes));
    parse(text, file);
  } catch (const Error& problem) {
    throw Error(fmt::format("{} is unchanged, because [[bug]] entries cannot be added to it: {}",
                            file.string(), problem.what()));
  }
  write_file(target, text);
  if (fs::exists(before)) fs::permissions(target, before.permissions());
  return added;
}

}  // namespace dangle
