// Fuzzes the reading of a pasted log: its decoding and its parser.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "findings/frames.h"
#include "logs/log.h"
#include "repro/decoder.h"
#include "support/terminal.h"

namespace {

using namespace dangle;

[[gnu::noinline]] void require(bool holds, const char* signature) {
  if (holds) return;
  std::fprintf(stderr, "ASSERTION FAILED: %s\n", signature);
  std::abort();
}

// All that the parser made of the bytes, as one text.
std::string read_in_pieces(std::string_view bytes, size_t piece) {
  Decoder decoder(bytes);
  LogReader reader;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    reader.feed(decoder.decode(bytes.substr(at, piece)));
  }
  const std::optional<CrashLog> log = reader.finish();
  if (!log) return "";
  std::string text = log->tool + log->failure.detail;
  for (const SiteRole& role : kRoles) {
    const std::optional<Site>& site = log->failure.sites.*role.site;
    if (!site) continue;
    require(site->frames.size() <= LogReader::kMaxFrames, "a stack is over the limit");
    for (const std::string& frame : site->frames) text += ' ' + frame;
    for (const std::string& name : telling_functions(site->frames)) text += ' ' + name;
    for (const std::string& frame : telling_frames(site->frames, 4)) text += ' ' + frame;
  }
  for (const PythonFrame& frame : log->python) text += frame.file + frame.function + frame.source;
  return text;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::string whole = read_in_pieces(bytes, size + 1);
  require(whole == read_in_pieces(bytes, size % 13 + 1), "the result depends on the pieces");
  require(whole == valid_utf8(whole), "the result is not UTF-8");
  require(std::ranges::none_of(whole, [](uint8_t c) { return c < ' '; }),
          "the result holds a control character");
  parse_log(bytes);
  return 0;
}
