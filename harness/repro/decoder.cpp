#include "repro/decoder.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "support/error.h"

namespace dangle {

Decoder::Decoder(std::string_view start) : converter_(nullptr, iconv_close) {
  if (!start.starts_with("\xff\xfe") && !start.starts_with("\xfe\xff")) return;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw Error(std::string("iconv cannot read UTF-16 here; save the file as UTF-8: ") +
                std::strerror(errno));
  converter_.reset(converter);
}

std::string Decoder::decode(std::string_view bytes) {
  if (!converter_) return std::string(bytes);
  pending_ += bytes;
  std::string text(2 * pending_.size(), '\0');
  char *from = pending_.data(), *to = text.data();
  size_t unread = pending_.size(), room = text.size();
  while (iconv(converter_.get(), &from, &unread, &to, &room) == SIZE_MAX && errno == EILSEQ) {
    from += 2;  // Half of a surrogate pair, which is no character.
    unread -= 2;
  }
  pending_.erase(0, pending_.size() - unread);
  text.resize(text.size() - room);
  return text;
}

bool looks_binary(std::string_view text) {
  text = text.substr(0, 4096);
  const auto is_control = [](uint8_t c) { return c < '\a' || (c > '\r' && c < 0x1a); };
  // A log may hold a few, where a crashing program printed freed memory.
  return static_cast<size_t>(std::ranges::count_if(text, is_control)) * 50 > text.size();
}

}  // namespace dangle
