// Reads the text of native frames, and picks those that say something of a cause.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dangle {

struct Frame {
  std::string function;  // Qualified, without template and call arguments.
  std::string module;    // The library's or program's file name, without its folder,
  std::string offset;    // and the place in it, such as "0x1f".
  std::string file;      // The source file, where the build has debug information.
  int line = 0;
};

// Takes the forms of Site::frames. What the text does not give is empty.
Frame parse_frame(std::string_view text);

// The frames' functions, without those of the interpreter, the C and C++ libraries, the allocator,
// the detectors and the binding framework.
std::vector<std::string> telling_functions(const std::vector<std::string>& frames);

// The same frames for a reader, innermost first: "Grid::resize grid.hpp:40", or "grid.so+0x1f" in
// a stripped library. They end where Python made the call. Of more than `most`, the innermost are
// kept, and the outermost, which is that call.
std::vector<std::string> telling_frames(const std::vector<std::string>& frames, size_t most);

}  // namespace dangle
