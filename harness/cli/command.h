// A subcommand as a table of options. Only main.cpp knows the parser.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace dangle {

struct Option {
  std::string names;        // "--time", "-o,--output", or a bare word for a positional argument.
  std::string placeholder;  // "SECONDS"
  std::string help;
  std::variant<bool*, uint64_t*, double*, std::string*, std::vector<std::string>*> value;
  std::vector<std::string> choices;
  bool required = false;
};

struct Command {
  std::string name, help, examples;
  std::vector<Option> options;
  std::function<int()> run;  // Returns the exit status, and owns what the options point to.
  bool hidden = false;
};

// A static instance in a command's file adds that command.
struct Registration {
  explicit Registration(Command (*make)()) { all().push_back(make); }
  static std::vector<Command (*)()>& all() {
    static std::vector<Command (*)()> makers;
    return makers;
  }
};

}  // namespace dangle
