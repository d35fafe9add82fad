#include "tap/arguments.h"

namespace tap {

// The length's top bits are flags: one is CPython's, and nanobind adds its own.
void Arguments::take_array(const void* array, const void* length, const void* names) {
  positional_ = {static_cast<const Object*>(array), reinterpret_cast<size_t>(length) & UINT32_MAX};
  if (names) names_ = items_of(static_cast<Object>(names));
}

Arguments::Arguments(const Entry& entry, const std::array<void*, 5>& raw) {
  const auto object = [&](size_t at) { return static_cast<Object>(raw[at]); };
  const auto take_plain = [&](Object one, Object other) {
    plain_ = {one, other};
    positional_ = std::span(plain_).first(!one ? 0 : !other ? 1 : 2);
  };
  // Otherwise it is the function's module or its own data. A constructor's is the class.
  if (entry.takes_first || entry.purpose == Purpose::kNew ||
      (entry.owner && raw[0] && type_of(object(0)) != api.module_type &&
       api.is_subtype(type_of(object(0)), entry.owner)))
    first_ = object(0);
  switch (entry.shape) {
    case Shape::kNone:
      break;
    case Shape::kComparison:
      number_ = static_cast<int>(reinterpret_cast<intptr_t>(raw[2]));
      [[fallthrough]];
    case Shape::kOne:
      take_plain(object(1), nullptr);
      break;
    case Shape::kTwo:
      take_plain(object(1), object(2));
      break;
    case Shape::kKeywords:
      keywords_ = object(2);
      [[fallthrough]];
    case Shape::kTuple:
      if (raw[1]) positional_ = items_of(object(1));
      break;
    case Shape::kArray:
      take_array(raw[1], raw[2], nullptr);
      break;
    case Shape::kNamedArray:
      take_array(raw[1], raw[2], raw[3]);
      break;
    case Shape::kClassArray:
      take_array(raw[2], raw[3], raw[4]);
      break;
    case Shape::kIndexValue:
      take_plain(object(2), nullptr);
      [[fallthrough]];
    case Shape::kIndex:
      number_ = reinterpret_cast<ssize_t>(raw[1]);
      break;
  }
}

}  // namespace tap
