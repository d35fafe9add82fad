#include "findings/finding.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "findings/stored.h"

namespace dangle {
namespace {

using stored::field;
using stored::get;
using stored::Json;

constexpr std::array kStatusNames = {"new",        "still-failing", "fixed",
                                     "back-again", "cannot-run",    "in-baseline"};
constexpr size_t kMaxSlug = 56;
constexpr size_t kMaxId = 200;

constexpr std::array kTextFields = {std::pair{"cause", &Finding::cause},
                                    std::pair{"known", &Finding::known},
                                    std::pair{"python", &Finding::python},
                                    std::pair{"package", &Finding::package},
                                    std::pair{"detector", &Finding::detector},
                                    std::pair{"target", &Finding::target},
                                    std::pair{"status_reason", &Finding::status_reason},
                                    std::pair{"plain_run", &Finding::plain_run}};
constexpr std::array kCauseFields = {
    std::pair{"handle", &Cause::handle}, std::pair{"given_by", &Cause::given_by},
    std::pair{"ended_by", &Cause::ended_by}, std::pair{"failed_in", &Cause::failed_in},
    std::pair{"folded", &Cause::folded}};
constexpr std::array kEnvironmentFields = {std::pair{"python", &Surroundings::python},
                                           std::pair{"distribution", &Surroundings::distribution},
                                           std::pair{"version", &Surroundings::version},
                                           std::pair{"platform", &Surroundings::platform},
                                           std::pair{"dangle", &Surroundings::dangle}};

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

// Ids become folder names, and those of a merged folder come from elsewhere.
void check_id(const std::string& id) {
  const auto allowed = [](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  };
  if (id.empty() || id.size() > kMaxId || id[0] == '.' || !std::ranges::all_of(id, allowed))
    throw Error(fmt::format("\"{}\" is not an id: use up to {} letters, digits, '-', '_' and '.'",
                            one_line(id, 80), kMaxId));
}

template <typename Enum, size_t N>
void get_named(const Json& json, const char* key, const std::array<const char*, N>& names,
               Enum& into) {
  std::string name(name_of(into));
  get(json, key, name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error(fmt::format("unknown {} \"{}\"", key, name));
  into = static_cast<Enum>(found - names.begin());
}

Json site_to_json(const std::optional<Site>& site) {
  if (!site) return nullptr;
  Json json;
  json["file"] = site->file;
  json["line"] = site->line;
  json["source"] = site->source;
  json["frames"] = site->frames;
  if (!site->test.empty()) json["test"] = site->test;
  if (site->step >= 0) json["step"] = site->step;
  return json;
}

Site site_from_json(const Json& json) {
  Site site;
  get(json, "file", site.file);
  get(json, "line", site.line);
  get(json, "source", site.source);
  get(json, "frames", site.frames);
  get(json, "test", site.test);
  get(json, "step", site.step);
  return site;
}

Finding finding_from_json(const Json& json) {
  Finding finding;
  get(json, "id", finding.id);
  check_id(finding.id);
  get(json, "title", finding.title);
  std::string kind;
  get(json, "kind", kind);
  if (!kind_named(kind)) throw Error(fmt::format("unknown kind \"{}\"", kind));
  finding.failure.kind = *kind_named(kind);
  get_named(json, "verdict", kVerdictNames, finding.verdict);
  get_named(json, "status", kStatusNames, finding.status);
  finding.bug_class = usual_class(finding.failure.kind);
  get_named(json, "class", kClassNames, finding.bug_class);
  get_named(json, "origin", kOriginNames, finding.origin);
  get(json, "aliases", finding.aliases);
  get(json, "also_in", finding.also_in);
  if (const Json* diagnosis = field(json, "diagnosis")) {
    Cause& cause = finding.diagnosis.emplace();
    get_named(*diagnosis, "hazard", kHazardNames, cause.hazard);
    for (const auto& [key, member] : kCauseFields) get(*diagnosis, key, cause.*member);
  }
  if (const Json* environment = field(json, "environment"))
    for (const auto& [key, member] : kEnvironmentFields)
      get(*environment, key, finding.environment.*member);
  get(json, "hits", finding.hits);
  get(json, "detail", finding.failure.detail);
  get(json, "found_at", finding.found_at);
  get(json, "triage_seconds", finding.triage_seconds);
  for (const auto& [key, member] : kTextFields) get(json, key, finding.*member);
  if (const Json* reproduced = field(json, "reproduced")) {
    get(*reproduced, "runs", finding.runs);
    get(*reproduced, "failures", finding.failures);
  }
  if (const Json* sites = field(json, "sites"))
    for (const SiteRole& role : kRoles)
      if (const Json* site = field(*sites, role.name))
        finding.failure.sites.*role.site = site_from_json(*site);
  return finding;
}

std::string content_if_any(const fs::path& file) { return fs::exists(file) ? read_file(file) : ""; }

struct File {
  const char* name;
  std::string content;
  bool wanted = true;
};

using Writer = void (*)(const fs::path&, std::string_view);

void put(const fs::path& folder, const std::vector<File>& files, Writer write) {
  for (const File& file : files) {
    if (file.wanted)
      write(folder / file.name, file.content);
    else
      fs::remove(folder / file.name);
  }
}

// A hidden folder beside `folder`, named as FolderLock expects of what a kill left behind.
class Draft {
 public:
  explicit Draft(const fs::path& folder)
      : path_(folder.parent_path() /
              fmt::format(".{}.{}.tmp", folder.filename().string(), gettid())) {
    fs::remove_all(path_);
    make_folders(path_);
  }
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  const fs::path& path() const { return path_; }

  // Leaves all of it on disk, so that no power cut can give its name to half-written files.
  void complete(const std::vector<File>& files) const {
    put(path_, files, write_file);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_))
      if (!entry.is_symlink()) sync_to_disk(entry.path());
    sync_to_disk(path_);
  }

 private:
  fs::path path_;
};

// A script and the line numbers that point into it must change in one step.
bool replace_at_once(const fs::path& folder, const std::vector<File>& changed) {
  const Draft draft(folder);
  std::error_code problem;
  fs::copy(folder, draft.path(), fs::copy_options::recursive | fs::copy_options::copy_symlinks,
           problem);
  if (problem) throw Error(fmt::format("cannot update {}: {}", folder.string(), problem.message()));
  draft.complete(changed);
  if (renameat2(AT_FDCWD, draft.path().c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) != 0)
    return false;
  sync_to_disk(folder.parent_path());
  return true;
}

std::optional<Finding> read_finding(const fs::path& folder, std::vector<Damage>& damage) {
  try {
    if (fs::exists(folder / "finding.json")) return load_finding(folder);
    damage.push_back({folder, one_line(fmt::format("{} has no finding.json", folder.string()))});
  } catch (const DamagedFile& problem) {
    damage.push_back({folder, problem.what()});
  }
  return std::nullopt;
}

}  // namespace

BugClass usual_class(Kind kind) {
  switch (kind) {
    case Kind::kUseAfterFree:
    case Kind::kDoubleFree:
    case Kind::kStaleHandle:
      return BugClass::kLifetime;
    case Kind::kUninitialized:
      return BugClass::kConstructor;
    case Kind::kRefcount:
      return BugClass::kRefcount;
    case Kind::kLeak:
      return BugClass::kLeak;
    default:
      return BugClass::kOther;
  }
}

std::string_view name_of(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::string finding_id(std::string_view cause) {
  std::string slug;
  uint32_t hash = 2166136261U;  // FNV-1a: unlike std::hash, the same in every build.
  for (const char c : cause) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    if (slug.size() >= kMaxSlug) continue;
    if (is_alphanumeric(c))
      slug += static_cast<char>(std::tolower(c));
    else if (!slug.empty() && slug.back() != '-')
      slug += '-';
  }
  if (!slug.empty() && slug.back() != '-') slug += '-';
  return fmt::format("{}{:08x}", slug, hash);
}

Json to_json(const Finding& finding) {
  Json json;
  json["format"] = stored::kFormat;
  json["id"] = finding.id;
  json["title"] = finding.title;
  json["kind"] = name_of(finding.failure.kind);
  json["verdict"] = name_of(finding.verdict);
  json["class"] = name_of(finding.bug_class);
  json["origin"] = name_of(finding.origin);
  json["aliases"] = finding.aliases;
  json["also_in"] = finding.also_in;
  json["status"] = name_of(finding.status);
  json["hits"] = finding.hits;
  json["reproduced"]["runs"] = finding.runs;
  json["reproduced"]["failures"] = finding.failures;
  json["flaky"] = finding.flaky();
  json["detail"] = finding.failure.detail;
  json["found_at"] = finding.found_at;
  json["triage_seconds"] = finding.triage_seconds;
  for (const auto& [key, member] : kTextFields) json[key] = finding.*member;
  if (finding.diagnosis) {
    json["diagnosis"]["hazard"] = name_of(finding.diagnosis->hazard);
    for (const auto& [key, member] : kCauseFields)
      json["diagnosis"][key] = (*finding.diagnosis).*member;
  }
  for (const auto& [key, member] : kEnvironmentFields)
    json["environment"][key] = finding.environment.*member;
  for (const SiteRole& role : kRoles)
    json["sites"][role.name] = site_to_json(finding.failure.sites.*role.site);
  stored::make_valid(json);
  return json;
}

void save_finding(const fs::path& out, const Finding& finding) {
  check_id(finding.id);
  const fs::path folder = out / "findings" / finding.id;
  std::vector<File> files = {
      {"repro.py", finding.script, !finding.script.empty()},
      {"program.txt", finding.program, !finding.program.empty()},
      {"input.bin", finding.input, !finding.input.empty() || !finding.target.empty()},
      {"log.txt", finding.failure.log, !finding.failure.log.empty()},
      {"report.md", to_markdown(finding)},
      {"finding.json", to_json(finding).dump(2) + "\n"}};

  if (!fs::exists(folder)) {
    const Draft draft(folder);
    draft.complete(files);
    if (rename(draft.path().c_str(), folder.c_str()) != 0)
      throw Error(fmt::format("cannot write {}: {}", folder.string(), std::strerror(errno)));
    sync_to_disk(folder.parent_path());
    sync_to_disk(folder.parent_path() / "..");  // findings/ itself may be new.
    return;
  }
  std::erase_if(files, [&](const File& file) {
    const fs::path path = folder / file.name;
    return fs::exists(path) ? file.wanted && read_file(path) == file.content : !file.wanted;
  });
  // Where a file system cannot exchange folders, each file is still replaced whole.
  if (files.size() <= 1 || !replace_at_once(folder, files)) put(folder, files, write_file_durably);
}

Finding load_finding(const fs::path& finding_folder) {
  Finding finding = stored::load(finding_folder / "finding.json", finding_from_json);
  finding.script = content_if_any(finding_folder / "repro.py");
  finding.program = content_if_any(finding_folder / "program.txt");
  finding.input = content_if_any(finding_folder / "input.bin");
  finding.failure.log = content_if_any(finding_folder / "log.txt");
  return finding;
}

std::optional<Finding> stored_finding(const fs::path& out, const std::string& id) {
  if (!fs::exists(out / "findings" / id)) return std::nullopt;
  std::vector<Damage> damage;
  std::optional<Finding> finding = read_finding(out / "findings" / id, damage);
  for (const Damage& each : damage) set_aside(out, each);
  return finding;
}

std::vector<Finding> read_findings(const fs::path& out, std::vector<Damage>& damage) {
  std::vector<Finding> findings;
  if (!fs::exists(out / "findings")) return findings;
  for (const fs::directory_entry& entry : fs::directory_iterator(out / "findings"))
    if (!entry.path().filename().string().starts_with('.') && entry.is_directory())
      if (std::optional<Finding> finding = read_finding(entry.path(), damage))
        findings.push_back(std::move(*finding));
  std::ranges::sort(findings, {}, &Finding::id);
  return findings;
}

std::vector<Finding> load_findings(const fs::path& out) {
  std::vector<Damage> damage;
  std::vector<Finding> findings = read_findings(out, damage);
  for (const Damage& each : damage) set_aside(out, each);
  return findings;
}

}  // namespace dangle
