// Turns a file that starts with UTF-16's byte order mark into UTF-8, a piece at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace dangle {

class Decoder {
 public:
  // `start` is the first bytes of the file. Without the mark, the bytes pass as they are.
  explicit Decoder(std::string_view start);

  // The pieces may be cut anywhere.
  std::string decode(std::string_view bytes);

 private:
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::string pending_;  // The start of a character that the last piece cut.
};

// Whether decoded text is no text after all.
bool looks_binary(std::string_view text);

}  // namespace dangle
