// One cause, as it is stored in findings/ID.
#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "findings/cause.h"
#include "findings/damage.h"
#include "findings/failure.h"
#include "support/files.h"
#include "support/terminal.h"

namespace dangle {

enum class Status {
  kNew,
  kStillFailing,
  kFixed,
  kBackAgain,
  kCannotRun,   // Its replay proved nothing, so it still counts.
  kInBaseline,  // The build that this one is compared with has it too.
};
std::string_view name_of(Status status);  // "new", "still-failing" and so on.

// Where a finding was made. What is not known is empty.
struct Surroundings {
  std::string python, distribution, version, platform, dangle;
};

struct Finding {
  std::string id;     // finding_id(cause).
  std::string cause;  // The signature, such as "Value after erase".
  std::string title;
  Verdict verdict = Verdict::kBug;
  BugClass bug_class = BugClass::kOther;
  Origin origin = Origin::kOwn;
  std::optional<Cause> diagnosis;    // Absent from the findings of release 0.1.
  std::vector<std::string> aliases;  // The ids that earlier releases gave it.
  std::vector<std::string> also_in;  // A group's other causes, or a folded cause's classes.
  Status status = Status::kNew;
  std::string status_reason;  // Why it cannot run, or how it differs from the baseline.
  std::string plain_run;      // What its script does without detectors, such as "exits with 0".
  Surroundings environment;
  Failure failure;
  uint64_t hits = 1;
  int runs = 0, failures = 0;  // Replays of the script. Flaky when they differ.
  double found_at = 0;         // Seconds into the campaign.
  double triage_seconds = 0;   // From the first failure to the last replay of its script.
  std::string known;           // The reason given in the known-bug file, if it is listed there.
  std::string python, package;
  std::string detector;  // The one that the script fails under, such as "fence".
  std::string script;    // repro.py
  std::string program;   // program.txt, if a program found it.
  std::string target;    // The fuzzers/ target that found it, if one did,
  std::string input;     // and its input: input.bin.

  void add_alias(const std::string& other) {
    if (other != id && std::ranges::count(aliases, other) == 0) aliases.push_back(other);
  }
  // Each of a group's members is a cause of its own, which a known-bug file must list.
  bool is_group() const { return diagnosis && diagnosis->folded.empty() && !also_in.empty(); }
  bool flaky() const { return runs != failures && status != Status::kFixed; }
};

BugClass usual_class(Kind kind);  // For a failure of which nothing else is known.

// A readable slug of the cause and a short hash of it; safe as a file name.
std::string finding_id(std::string_view cause);

nlohmann::ordered_json to_json(const Finding& finding);  // The content of finding.json.

// For a terminal: title, class, origin, rate, the three lines with their telling native frames,
// and the script.
std::string describe(const Finding& finding, bool with_script = true, const Palette& paint = {});

// For an issue: the content of report.md.
std::string to_markdown(const Finding& finding);

// Such as "failed 3 of 5 replays (flaky)".
std::string replay_rate(const Finding& finding);

// The title without the kind, which release 0.1 put before it and which reports show beside it.
std::string_view title_of(const Finding& finding);

// Such as "cannot-run: its script is missing". Empty for a status that needs no remark.
std::string status_note(const Finding& finding);

// The last lines that a process printed before it aborted, stacks apart. None for other kinds.
std::vector<std::string> last_words(const Finding& finding);

std::string place_of(const Site& site);   // "file:line"
std::string code_of(const Site& site);    // Its source, not indented.
std::string moment_of(const Site& site);  // The frame that opens with kMomentMark, if any.

// Writes OUT/findings/ID with report.md, and waits until it is on disk. A kill at any moment leaves
// the old folder or the new. Cheap to call again: what has not changed is not written.
void save_finding(const fs::path& out, const Finding& finding);
Finding load_finding(const fs::path& finding_folder);

// These set aside a finding that is damaged, and go on without it.
std::optional<Finding> stored_finding(const fs::path& out, const std::string& id);
std::vector<Finding> load_findings(const fs::path& out);  // By id.

// For a reader that changes nothing: the damaged ones are added to `damage`.
std::vector<Finding> read_findings(const fs::path& out, std::vector<Damage>& damage);

}  // namespace dangle
