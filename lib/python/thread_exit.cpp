// Keeps a daemon thread from unwinding through the binding while the interpreter shuts down.
//
// Before 3.14, CPython ends such a thread with pthread_exit when it next asks for the GIL, which
// any callback or finalizer may do. Our destructors would then release Python objects and IR with
// no GIL. The linker routes every unwinding of our frames through here, where the thread waits for
// the process to end instead, as CPython 3.14 makes it do.
#include <unistd.h>
#include <unwind.h>

#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, uint64_t, _Unwind_Exception*,
                                                _Unwind_Context*);

[[gnu::visibility("hidden")]] _Unwind_Reason_Code __wrap___gxx_personality_v0(
    int version, _Unwind_Action actions, uint64_t kind, _Unwind_Exception* exception,
    _Unwind_Context* context) {
  if (actions & _UA_FORCE_UNWIND) {
    while (true) pause();
  }
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
