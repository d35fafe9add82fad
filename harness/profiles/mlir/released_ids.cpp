// Asks released_ids.py, which has Python's own tokenizer.
#include <nlohmann/json.hpp>

#include "diagnose/diagnosis.h"
#include "findings/finding.h"
#include "profiles/mlir/places.h"
#include "support/error.h"
#include "support/home.h"
#include "support/process.h"

namespace dangle {

std::vector<std::string> released_ids(const Failure& failure, std::string_view script) {
  constexpr double kSeconds = 30;
  // That release checked no other binding.
  if (std::ranges::none_of(failure.facts.calls,
                           [](auto& each) { return is_from_mlir(each.second.entry); }))
    return {};
  nlohmann::json request = {
      {"kind", name_of(failure.kind)}, {"detail", failure.detail}, {"script", script}};
  for (const SiteRole& role : kRoles)
    if (const std::optional<Site>& site = failure.sites.*role.site)
      request[role.name] = {{"source", site->source}, {"frames", site->frames}};
  const Completed done =
      run({.argv = {own_python(), "-IS", package_folder() / "profiles/mlir/released_ids.py"}},
          kSeconds, request.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  if (done.status != 0) throw Error("cannot work out a finding's earlier id:\n" + done.err);
  return {finding_id(nlohmann::json::parse(done.out).get<std::string>())};
}

}  // namespace dangle
