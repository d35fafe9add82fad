// The seccomp filter: it refuses the system calls that reach outside in ways that neither file
// rules nor mounts control.
#pragma once

namespace dangle {

// For this process and all that it starts. It also covers what `landlock_version` lacks; 0 means
// that Landlock is not in use.
void install_call_filter(int landlock_version);

}  // namespace dangle
