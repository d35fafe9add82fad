// Programs that mostly call constructors and casts, with any arguments.
#include "embedded/program_target.h"

std::vector<std::string> dangle::target_focus() {
  return {"_dialect.", "/wrong", "/cast",        "/subclass",   "/new",
          "/early",    "/none",  "reinitialize", "assign_class"};
}
