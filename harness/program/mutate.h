// Generation, mutation and crossover. Every result is well typed.
#pragma once

#include <cstdint>
#include <string_view>

#include "program/builder.h"
#include "program/scenario.h"

namespace dangle {

class Mutator {
 public:
  Mutator(const Catalogue& catalogue, Advisor& advisor, std::span<const std::string> focus = {})
      : menus_(catalogue, focus), repertoire_(catalogue), advisor_(advisor) {}

  Program generate(Random& random);
  // The next few discovered actions. There are too many to leave to chance which are ever tried.
  Program sweep(Random& random);
  const Repertoire& repertoire() const { return repertoire_; }
  bool may_sweep = true;
  // The next written action, tried out on its own. However light, none waits long for its turn.
  Program tour(Random& random);

  // While false, a slow step that is in the corpus does not spread to ever more mutants.
  bool may_be_slow = true;
  Program mutate(const Program& program, Random& random);
  Program cross(const Program& first, const Program& second, Random& random);

  // libFuzzer's custom mutator and crossover: writes a program's text to `out`, and returns its
  // size. `other` is empty for a mutation.
  size_t mutate_text(std::string_view text, std::string_view other, std::span<uint8_t> out,
                     unsigned seed);

 private:
  Program most_novel(const Program& program, const Program& other, Random& random);

  Menus menus_;
  Repertoire repertoire_;
  Advisor& advisor_;
  std::vector<uint8_t> tried_ = std::vector<uint8_t>(size_t{1} << 16);  // How often, by trial.
  size_t swept_ = 0, toured_ = 0;
};

}  // namespace dangle
