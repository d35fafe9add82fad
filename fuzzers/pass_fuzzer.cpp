// Programs that mostly run pipelines and callbacks.
#include "embedded/program_target.h"

std::vector<std::string> dangle::target_focus() {
  return {"pass", "pipeline", "walk", "handler", "threads"};
}
