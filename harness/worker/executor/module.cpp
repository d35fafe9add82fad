// The executor as the Python module that the fork server loads.
#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "support/shared.h"
#include "worker/catalogue_json.h"
#include "worker/executor/executor.h"
#include "worker/executor/feedback.h"

// The model's own memory goes past the fence and ASan: they are slow, and would count it as a leak.
extern "C" void* __libc_malloc(size_t size);
extern "C" void __libc_free(void* block);

void* operator new(size_t size) {
  if (void* block = __libc_malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { __libc_free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { __libc_free(block); }

namespace dangle {
namespace {

struct Server {
  Server(std::string_view catalogue, PyObject* evaluate)
      : channel(Descriptor(kChannelMemory)),
        executor(decode_catalogue(catalogue), Reference::borrow(evaluate), *channel) {}

  Shared<Channel> channel;
  Executor executor;
  NativeCounters counters;
};

// Never destroyed: it holds Python objects, and static destructors run after Python has gone.
Server* server = nullptr;

void send(Reply::What what, int value = 0) {
  const Reply reply{what, value};
  if (write(kReplies, &reply, sizeof reply) != sizeof reply) _exit(0);
}

bool next_request() {
  char request = 0;
  ssize_t size = 0;
  while ((size = read(kRunRequests, &request, 1)) < 0 && errno == EINTR) {
  }
  return size == 1;
}

PyObject* load(PyObject* /*module*/, PyObject* arguments) {
  const char* catalogue = nullptr;
  PyObject* evaluate = nullptr;
  if (!PyArg_ParseTuple(arguments, "sO", &catalogue, &evaluate)) return nullptr;
  try {
    server = new Server(catalogue, evaluate);
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return nullptr;
  }
  auto& sites = server->channel->coverage.native;
  if (void* count_sites = dlsym(RTLD_DEFAULT, "dangle_fence_count_sites"))
    reinterpret_cast<void (*)(uint8_t*, size_t)>(count_sites)(sites.data(), sites.size());
  return Reference::borrow(Py_None).release();
}

PyObject* prepare_fork(PyObject* /*module*/, PyObject* /*arguments*/) {
  server->executor.catch_up();
  // Otherwise each fork tidies what start-up has freed, and copies every page that it touches.
  [[maybe_unused]] static const int trimmed = malloc_trim(0);
  return Reference::borrow(Py_None).release();
}

PyObject* serve(PyObject* /*module*/, PyObject* /*arguments*/) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A fork that died between programs has left its request behind.
  for (pollfd stale{kRunRequests, POLLIN, 0}; poll(&stale, 1, 0) > 0 && next_request();) {
  }
  send(Reply::kSpawned, getpid());
  while (next_request()) {
    try {
      server->executor.run();
    } catch (const Error& error) {
      // The harness's own failure must not pass for a finding, so the server goes too. Any other
      // exception has escaped from the binding, and aborts here as it would in a script.
      std::fprintf(stderr, "%s\n", error.what());
      kill(getppid(), SIGKILL);
      _exit(2);
    }
    if (server->channel->trace.exiting) return server->executor.take_variables().release();
    server->counters.move_into(server->channel->coverage);
    send(Reply::kFinished);
  }
  _exit(0);
}

std::array<PyMethodDef, 4> methods = {{{"load", load, METH_VARARGS, nullptr},
                                       {"prepare_fork", prepare_fork, METH_NOARGS, nullptr},
                                       {"serve", serve, METH_NOARGS, nullptr},
                                       {}}};

}  // namespace
}  // namespace dangle

// Called through ctypes. An import would need a PyModuleDef, whose layout differs without the GIL.
extern "C" [[gnu::visibility("default")]] PyObject* dangle_executor_module() {
  dangle::Reference module(PyModule_New("_executor"));
  if (!module || PyModule_AddFunctions(module.get(), dangle::methods.data()) < 0) return nullptr;
  return module.release();
}
