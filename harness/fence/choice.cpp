#include "fence/choice.h"

#include <algorithm>
#include <array>

#include "fence/novelty.h"
#include "fence/report.h"
#include "fence/ring.h"

namespace fence::choice {
namespace {

// Of the calls that the user's lines make, so many blocks all have a page, so that a short program
// is checked in full. So have as many of the objects that those lines make, which a binding may
// point to.
constexpr uint64_t kFreeBlocks = 30000, kFreeObjects = 10000;
constexpr uint32_t kRareBlocks = 2;       // Each site has as many for nothing.
constexpr uint32_t kBriefBlocks = 16;     // After as many that died in their call, a site rests,
constexpr uint32_t kRestingOneIn = 1024;  // but for these.
constexpr uint32_t kSmallCall =
    64;  // A call that allocates more often does more than make a handle.
// Pages of one site, by whether a handle was seen to reach it.
constexpr int32_t kMostLiveReachable = 65536, kMostLiveOthers = 1024;

// Pages are earned by the second of the process's CPU time. A lesser claim leaves some for the
// greater.
constexpr double kPagesPerSecond = 15000, kMostSaved = 30000;
constexpr double kLeftByNewHandles = 0, kLeftByNewOthers = 3000, kLeftByRepeats = 6000;

bool spend_page(double to_leave) {
  static double saved = 0, settled_at = 0, looked_at = 0;
  // The coarse clock moves every few milliseconds, and unlike the other is no system call.
  if (saved < to_leave + 1 && seconds_on(CLOCK_MONOTONIC_COARSE) != looked_at) {
    looked_at = seconds_on(CLOCK_MONOTONIC_COARSE);
    const double now = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    saved = std::min(saved + std::max(now - settled_at, 0.0) * kPagesPerSecond, kMostSaved);
    settled_at = now;
  }
  if (saved < to_leave + 1) return false;
  --saved;
  return true;
}

enum class Code : uint8_t { kUnknown, kChecked, kOther };

// One caller of the allocator, under one entry point. Threads update these without a lock: a lost
// count changes only which block is fenced.
struct Site {
  uint32_t key;
  uint32_t brief;
  int32_t live;
  int32_t pages : 22;  // Of the live blocks, those that have one.
  uint32_t rare : 4;
  Code code : 2;
  bool has_outlived_call : 1, is_reachable : 1;
};
std::array<Site, 1 << 17> sites;
constexpr uint32_t kOverflowSite = 1, kUsersSite = 2, kFirstSite = 3, kMostProbes = 8;
uint64_t free_blocks = kFreeBlocks, free_objects = kFreeObjects;

std::array<Name, 512> checked_paths;
size_t checked_count = 0;

uint32_t place_of(uintptr_t caller, tap::EntryId entry) {
  const uint64_t hash = mix(caller ^ uint64_t{entry} << 48);
  const uint32_t key = static_cast<uint32_t>(hash >> 15) | 1;
  for (uint32_t probe = 0; probe < kMostProbes; ++probe) {
    const uint32_t place = std::max<uint32_t>(((hash >> 47) + probe) % sites.size(), kFirstSite);
    if (!sites[place].key) sites[place].key = key;
    if (sites[place].key == key) return place;
  }
  return kOverflowSite;
}

Code code_at(uintptr_t caller) {
  const char* path = module_at(caller).path;
  const auto is_under = [&](Name prefix) {
    return std::strncmp(path, text_of(prefix), std::strlen(text_of(prefix))) == 0;
  };
  return path && std::ranges::any_of(std::span(checked_paths).first(checked_count), is_under)
             ? Code::kChecked
             : Code::kOther;
}

// A site's share shrinks as the fence fills, so that what a cache keeps for ever cannot use up the
// pages that later tests need.
int sixteenths_full() { return static_cast<int>(ring::live_pages() * 16 / ring::kMaxLivePages); }

bool has_its_share(const Site& site) {
  return site.pages > (site.is_reachable || &site == &sites[kUsersSite]
                           ? kMostLiveReachable >> std::min(sixteenths_full(), 4)
                           : kMostLiveOthers >> sixteenths_full());
}

bool ends_in_its_call(const Block& block) {
  const tap::Moment from = block.allocated.moment, to = tap::now();
  return from.call ? from.call == to.call : from.tick == to.tick;
}

bool rests(const Site& site) {
  return site.brief >= kBriefBlocks && !site.has_outlived_call && site.live <= 0;
}

bool earns_page(Site& site, bool is_novel, bool is_early_in_call) {
  if (site.rare < kRareBlocks && sixteenths_full() < 8) return ++site.rare;
  if (has_its_share(site)) return false;
  if (!is_novel) return site.is_reachable && spend_page(kLeftByRepeats);
  return spend_page(site.is_reachable || is_early_in_call ? kLeftByNewHandles : kLeftByNewOthers);
}

Choice admit(uint32_t place, size_t size) {
  Site& site = sites[place];
  novelty::Occasion& occasion = novelty::current_occasion();
  const bool is_early_in_call = occasion.allocations++ < kSmallCall && tap::is_in_native_call();
  if (free_blocks > 0 && occasion.whereabouts.is_near_user) {
    --free_blocks;
    return {place, true};
  }
  if (rests(site) && ++site.brief % kRestingOneIn != 0) return {};
  if (earns_page(site, novelty::is_novel(place, size, occasion), is_early_in_call))
    return {place, true};
  counts.thinned += !rests(site);
  // The quarantine has one lock, for which a library's own threads would queue.
  return {occasion.whereabouts.hash ? place : 0, false};
}

}  // namespace

void check_code_under(const char* path) {
  if (checked_count == checked_paths.size()) return;
  checked_paths[checked_count++] = keep_name(path);
  for (Site& site : sites)
    if (site.code == Code::kOther) site.code = Code::kUnknown;
}

Choice choose(uintptr_t caller, size_t size) {
  if (tap::is_in_native_call()) return admit(place_of(caller, tap::running.entry), size);
  if (checked_count == 0 || is_in_python(caller)) return {};
  const uint32_t place = place_of(caller, tap::running.entry);
  if (sites[place].code == Code::kUnknown) sites[place].code = code_at(caller);
  return sites[place].code == Code::kChecked ? admit(place, size) : Choice{};
}

Choice choose_for_python(uintptr_t caller, size_t size) {
  if (tap::is_in_native_call()) return admit(place_of(caller, tap::running.entry), size);
  const uint64_t instruction = users_instruction();
  if (!instruction) return {};
  if (free_objects > 0) {
    --free_objects;
    return {kUsersSite, true};
  }
  const bool is_wanted = novelty::is_novel(caller, instruction) &&
                         !has_its_share(sites[kUsersSite]) && spend_page(kLeftByNewHandles);
  return is_wanted ? Choice{kUsersSite, true} : Choice{};
}

void note_allocation(Choice choice) {
  counts.fenced += choice.has_page && choice.site != kUsersSite;
  sites[choice.site].pages += choice.has_page;
  ++sites[choice.site].live;
}

void note_release(const Block& block, bool had_page) {
  if (!block.site) return;
  Site& site = sites[block.site];
  site.pages -= had_page;
  --site.live;
  if (ends_in_its_call(block))
    ++site.brief;
  else
    site.has_outlived_call = true;
}

bool is_scratch(const Block& block) {
  return ends_in_its_call(block) && !sites[block.site].is_reachable;
}

void note_reachable(const Block& block) { sites[block.site].is_reachable = true; }

}  // namespace fence::choice
