// Turns a text file's bytes into UTF-8, a piece at a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dangle {

class Decoder {
 public:
  // `start` is the first bytes of the file. They tell UTF-16, with or without a mark, from UTF-8.
  explicit Decoder(std::string_view start);

  // The pieces may be cut anywhere. The byte order mark is left out.
  std::string decode(std::string_view bytes);

 private:
  enum class Encoding { kUtf8, kLittleEndian, kBigEndian };

  void append(std::string& text, uint32_t unit);

  Encoding encoding_ = Encoding::kUtf8;
  size_t mark_left_ = 0;
  int half_unit_ = -1;
  uint32_t high_surrogate_ = 0;
};

// Whether decoded text is no text after all.
bool looks_binary(std::string_view text);

}  // namespace dangle
