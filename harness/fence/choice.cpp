#include "fence/choice.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "fence/report.h"
#include "fence/ring.h"

namespace fence::choice {
namespace {

// Until so many are fenced nothing is left out, so that a short program is checked in full.
constexpr uint64_t kFreeBlocks = 150000;
// And so many of the objects that the user's own lines make, which a binding may point to.
constexpr uint64_t kUsersObjects = 20000;
constexpr uint32_t kRareBlocks = 16;      // Each site has as many for nothing.
constexpr uint32_t kBriefBlocks = 16;     // After as many that died in their call, a site rests,
constexpr uint32_t kRestingOneIn = 1024;  // but for these.
// Of one site, by whether a handle was seen to reach it.
constexpr int32_t kMostLiveReachable = 65536, kMostLiveOthers = 1024;

// Blocks that may be fenced, earned by the second of the process's CPU time.
struct Allowance {
  double per_second;
  double left = 0, settled_at = 0;
  uint32_t refusals = 0;

  bool spend() {
    constexpr uint32_t kRefusalsPerLook = 1024;  // Reading this clock is a system call.
    constexpr double kMostSavedSeconds = 2;
    if (left < 1 && refusals++ % kRefusalsPerLook == 0) {
      timespec time;
      clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
      const double now = time.tv_sec + time.tv_nsec * 1e-9;
      left = std::clamp(now - settled_at, 0.0, kMostSavedSeconds) * per_second;
      settled_at = now;
    }
    if (left < 1) return false;
    --left;
    return true;
  }
};
Allowance for_reachable{40000}, for_others{8000};

enum class Code : uint8_t { kUnknown, kChecked, kOther };

// One caller of the allocator, under one entry point. Threads update these without a lock: a lost
// count changes only which block is fenced.
struct Site {
  uint32_t key;
  uint32_t fenced, brief;
  int32_t live : 22;
  Code code : 8;
  bool has_outlived_call : 1, is_reachable : 1;
};
std::array<Site, 1 << 17> sites;
constexpr uint32_t kOverflowSite = 1, kUsersSite = 2, kFirstSite = 3, kMostProbes = 8;
uint64_t users_objects = 0;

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
  return site.live > (site.is_reachable ? kMostLiveReachable >> std::min(sixteenths_full(), 4)
                                        : kMostLiveOthers >> sixteenths_full());
}

uint32_t admit(uint32_t place) {
  Site& site = sites[place];
  if (counts.fenced >= kFreeBlocks && (site.fenced >= kRareBlocks || sixteenths_full() >= 8)) {
    const bool rests = site.brief >= kBriefBlocks && !site.has_outlived_call && site.live <= 0;
    if (rests && ++site.brief % kRestingOneIn != 0) return 0;
    if (has_its_share(site) || !(site.is_reachable ? for_reachable : for_others).spend()) {
      counts.thinned += !rests;
      return 0;
    }
  }
  ++counts.fenced;
  ++site.fenced;
  ++site.live;
  return place;
}

}  // namespace

void check_code_under(const char* path) {
  if (checked_count == checked_paths.size()) return;
  checked_paths[checked_count++] = keep_name(path);
  for (Site& site : sites)
    if (site.code == Code::kOther) site.code = Code::kUnknown;
}

uint32_t choose(uintptr_t caller) {
  if (is_in_python(caller))
    return tap::is_in_native_call() ? admit(place_of(caller, tap::running.entry)) : 0;
  if (checked_count == 0) return 0;
  const uint32_t place = place_of(caller, tap::running.entry);
  if (tap::is_in_native_call()) return admit(place);
  if (sites[place].code == Code::kUnknown) sites[place].code = code_at(caller);
  return sites[place].code == Code::kChecked ? admit(place) : 0;
}

uint32_t choose_for_python(uintptr_t caller) {
  if (tap::is_in_native_call()) return admit(place_of(caller, tap::running.entry));
  if (users_objects >= kUsersObjects || !is_in_users_code()) return 0;
  ++users_objects;
  return kUsersSite;
}

void note_release(const Block& block) {
  Site& site = sites[block.site];
  const tap::Moment from = block.allocated.moment, to = tap::now();
  --site.live;
  if (from.call ? from.call == to.call : from.tick == to.tick)
    ++site.brief;
  else
    site.has_outlived_call = true;
}

void note_reachable(const Block& block) { sites[block.site].is_reachable = true; }

}  // namespace fence::choice
