#include "tap/observer.h"

#include <utility>

#include "fence/basics.h"
#include "tap/objects.h"
#include "tap/tap.h"

namespace tap {
namespace {

Object observer = nullptr;
bool wants_warning = false;
std::array<Object, 1 << 16> deaths;
size_t first_death = 0;
bool has_lost_deaths = false;
thread_local bool is_observing = false;  // The observer's own calls are not shown to it.

// An index comes after the receiver, and a comparison's operator last.
Object positional_of(const Arguments& arguments, bool is_index) {
  ssize_t count = arguments.number().has_value(), at = 0;
  arguments.for_each([&](Object name, Object) { count += !name; });
  const Object tuple = api.new_tuple(count);
  if (!tuple) return nullptr;
  const ssize_t number_at = !arguments.number() ? -1 : is_index ? 1 : count - 1;
  if (number_at >= 0) api.set_tuple_item(tuple, number_at, api.new_int(*arguments.number()));
  arguments.for_each([&](Object name, Object value) {
    if (name) return;
    at += at == number_at;
    api.retain(value);
    api.set_tuple_item(tuple, at++, value);
  });
  return tuple;
}

Object keywords_of(const Arguments& arguments) {
  Object keywords = nullptr;
  arguments.for_each([&](Object name, Object value) {
    if (name && !keywords) keywords = api.new_dict();
    if (name && keywords) api.set_dict_item(keywords, name, value);
  });
  return keywords;
}

void call_observer(EntryId entry, const Arguments& arguments, Object result, Object raised) {
  if (!observer || is_observing || is_exiting) return;
  is_observing = true;
  const Running outer = std::exchange(running, {});
  const Object number = api.new_int(entry), keywords = keywords_of(arguments);
  const Object positional = positional_of(arguments, entries[entry].shape != Shape::kComparison);
  if (number && positional)
    notify(observer, std::array{number, positional, keywords ? keywords : api.none,
                                result ? result : api.none, raised});
  for (const Object made : {number, positional, keywords}) api.release(made);
  running = outer;
  is_observing = false;
}

}  // namespace

void warn_observer(EntryId entry, const Arguments& arguments) {
  if (wants_warning) call_observer(entry, arguments, nullptr, api.none);
}

void tell_observer(EntryId entry, const Arguments& arguments, Object result, bool raised) {
  call_observer(entry, arguments, result, raised ? api.yes : api.no);
}

void tell_observer_of_death(Object object) {
  if (!observer) return;
  if (dangle_tap_deaths_waiting == deaths.size())
    has_lost_deaths = true;
  else
    deaths[(first_death + dangle_tap_deaths_waiting++) % deaths.size()] = object;
}

}  // namespace tap

using namespace tap;

constinit unsigned dangle_tap_deaths_waiting = 0;

unsigned long dangle_tap_next_death() {
  const fence::Locked locked;
  if (std::exchange(has_lost_deaths, false)) return 1;
  if (dangle_tap_deaths_waiting == 0) return 0;
  --dangle_tap_deaths_waiting;
  return reinterpret_cast<uintptr_t>(
      deaths[std::exchange(first_death, (first_death + 1) % deaths.size())]);
}

void dangle_tap_follow(const char* object) {
  const Sighting seen(object, false);
  const fence::Locked locked;
  record_of(seen);
}

void dangle_tap_observe(const char* observer, int also_before) {
  wants_warning = also_before;
  tap::api.retain(observer);
  tap::observer = observer;
}
