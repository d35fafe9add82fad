// One cause, as it is stored in findings/ID.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "support/files.h"
#include "triage/failure.h"

namespace dangle {

enum class Verdict { kBug, kMisuse };
enum class Status { kNew, kStillFailing, kFixed, kBackAgain };

std::string_view name_of(Verdict verdict);
std::string_view name_of(Status status);  // "new", "still-failing", "fixed", "back-again".

struct Finding {
  std::string id;     // finding_id(cause).
  std::string cause;  // The signature, such as "Value after erase".
  std::string title;
  Verdict verdict = Verdict::kBug;
  Status status = Status::kNew;
  Failure failure;
  uint64_t hits = 1;
  int runs = 0, failures = 0;  // Replays of the script. Flaky when they differ.
  double found_at = 0;         // Seconds into the campaign.
  std::string known;           // The reason given in the known-bug file, if it is listed there.
  std::string python, package;
  std::string detector;  // The one that the script fails under, such as "fence".
  std::string script;    // repro.py
  std::string program;   // program.txt, if a program found it.
  std::string target;    // The fuzzers/ target that found it, if one did,
  std::string input;     // and its input: input.bin.
};

// A readable slug of the cause and a short hash of it; safe as a file name.
std::string finding_id(std::string_view cause);

nlohmann::ordered_json to_json(const Finding& finding);  // The content of finding.json.

// For a terminal: title, verdict, rate, the three lines, and the script.
std::string describe(const Finding& finding, bool with_script = true);

// Writes OUT/findings/ID with report.md. A new folder appears whole or not at all.
void save_finding(const fs::path& out, const Finding& finding);
Finding load_finding(const fs::path& finding_folder);
std::vector<Finding> load_findings(const fs::path& out);  // By id.

}  // namespace dangle
