#include "diagnose/explain.h"

#include <fmt/core.h>

namespace dangle {
namespace {

std::string ending_of(const Cause& cause) {
  switch (cause.hazard) {
    case Hazard::kOwnerDropped:
      return "its owner had lost its last reference and had freed it";
    case Hazard::kArgumentDropped:
      return "the argument that held it had lost its last reference";
    case Hazard::kStorageMoved:
      return cause.ended_by + " had moved it";
    case Hazard::kMemberReplaced:
      return cause.ended_by + " had replaced it";
    case Hazard::kErased:
      return cause.ended_by + " had erased it";
    case Hazard::kCallReturned:
      return cause.ended_by + " had freed it on returning";
    case Hazard::kOwnedTwice:
      return "the result of " + cause.given_by + " had freed it";
    case Hazard::kFreedInsideCall:
      return "it had been freed during the same call";
    case Hazard::kReferenceTooFew:
      return cause.ended_by + " had given away a reference that it did not own";
    case Hazard::kWeakReferenceLeft:
      return "it had died, and had left a weak reference pointing to it";
    case Hazard::kRememberedDead:
      return "it had died, while its module kept a pointer to it";
    case Hazard::kAllocationRefused:
      return "an allocation in " + cause.ended_by + " had failed";
    case Hazard::kRace:
      return "another thread had freed it";
    default:
      return "it had been freed";
  }
}

}  // namespace

std::string explain(const Finding& finding) {
  const Failure& failure = finding.failure;
  const std::string before = ending_of(finding.diagnosis.value_or(Cause{}));
  std::string what;
  switch (failure.kind) {
    case Kind::kUseAfterFree:
      what = fmt::format("The binding used an object's memory after {}.", before);
      break;
    case Kind::kDoubleFree:
      what = fmt::format("The binding freed an object again after {}.", before);
      break;
    case Kind::kUninitialized:
      what = "The binding used an object that was never built.";
      break;
    case Kind::kStaleHandle:
      what = "A handle outlived its object and now names another.";
      break;
    case Kind::kRefcount:
      what = "The binding miscounted an object's references.";
      break;
    case Kind::kLeak:
      what = "The binding never freed what it had allocated.";
      break;
    case Kind::kWrongResult:
      what = "One of the script's assertions failed.";
      break;
    case Kind::kHang:
      what = "The script did not end in the time allowed.";
      break;
    case Kind::kAbort:
      what = "The process aborted.";
      break;
    case Kind::kCrash:
      what = "The process crashed.";
      break;
  }
  if (finding.verdict == Verdict::kBug) return what;
  return what + " A binding may call this unsupported use; a safe one raises an exception.";
}

}  // namespace dangle
