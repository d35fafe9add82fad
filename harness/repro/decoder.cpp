#include "repro/decoder.h"

#include <algorithm>
#include <array>
#include <utility>

namespace dangle {

Decoder::Decoder(std::string_view start) {
  start = start.substr(0, 512);
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros.at(i % 2) += static_cast<size_t>(start[i] == 0);
  const size_t most = start.size() * 3 / 8;
  if (start.starts_with("\xff\xfe") || (zeros[1] > most && zeros[0] == 0)) {
    encoding_ = Encoding::kLittleEndian;
  } else if (start.starts_with("\xfe\xff") || (zeros[0] > most && zeros[1] == 0)) {
    encoding_ = Encoding::kBigEndian;
  }
  for (const std::string_view mark : {"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}) {
    if (start.starts_with(mark)) mark_left_ = mark.size();
  }
}

std::string Decoder::decode(std::string_view bytes) {
  const size_t skipped = std::min(mark_left_, bytes.size());
  bytes.remove_prefix(skipped);
  mark_left_ -= skipped;
  if (encoding_ == Encoding::kUtf8) return std::string(bytes);
  std::string text;
  for (const uint8_t byte : bytes) {
    if (half_unit_ < 0) {
      half_unit_ = byte;
    } else {
      const int first = std::exchange(half_unit_, -1);
      append(text, encoding_ == Encoding::kBigEndian ? first << 8 | byte : byte << 8 | first);
    }
  }
  return text;
}

void Decoder::append(std::string& text, uint32_t unit) {
  const uint32_t high = std::exchange(high_surrogate_, 0);
  if (unit >> 10 == 0xd800 >> 10) {
    high_surrogate_ = unit;
    return;
  }
  uint32_t code = unit;
  if (unit >> 10 == 0xdc00 >> 10) {
    code = high != 0 ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : 0xfffd;
  }
  constexpr std::array<uint32_t, 3> kLimits{0x80, 0x800, 0x10000};
  constexpr std::array<uint32_t, 4> kLeads{0, 0xc0, 0xe0, 0xf0};
  int following = std::ranges::upper_bound(kLimits, code) - kLimits.begin();
  text += static_cast<char>(kLeads.at(following) | code >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> (6 * following) & 0x3f));
}

bool looks_binary(std::string_view text) {
  text = text.substr(0, 4096);
  const auto is_control = [](uint8_t c) { return c < '\a' || (c > '\r' && c < 0x1a); };
  // A log may hold a few, where a crashing program printed freed memory.
  return static_cast<size_t>(std::ranges::count_if(text, is_control)) * 50 > text.size();
}

}  // namespace dangle
