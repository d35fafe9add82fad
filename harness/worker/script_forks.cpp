#include "worker/script_forks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>

#include <sstream>

namespace dangle {
namespace {

constexpr int kForkRequests = 8, kForkReplies = 9;  // As in dangle_forks.py.
constexpr double kImportSeconds = 120;
constexpr size_t kMostErrors = 16 << 10, kLongestReply = 64;

// Empty if nothing came in time, or the writer has gone.
std::string receive(const Descriptor& pipe, size_t most, double seconds) {
  pollfd waiting{pipe.get(), POLLIN, 0};
  std::string bytes(most, '\0');
  if (TEMP_FAILURE_RETRY(poll(&waiting, 1, static_cast<int>(seconds * 1000))) <= 0) return "";
  bytes.resize(std::max<ssize_t>(read(pipe.get(), bytes.data(), most), 0));
  return bytes;
}

}  // namespace

ScriptForks::Server::Server(const Target& target, const ScriptOptions& options)
    : errors(memfd_create("errors", MFD_CLOEXEC)) {
  fcntl(errors.get(), F_SETFL, O_APPEND);
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  Pipe reply;
  Launch launch = folder.launch(target, options);
  launch.environment["DANGLE_SCRIPT_FORKS"] = "1";
  launch.descriptors = {{STDIN_FILENO, nowhere.get()},
                        {STDOUT_FILENO, nowhere.get()},
                        {STDERR_FILENO, errors.get()},
                        {kForkRequests, requests.reader.get()},
                        {kForkReplies, reply.writer.get()}};
  process.emplace(launch);
  replies = std::move(reply.reader);
}

std::optional<ScriptResult> ScriptForks::run(const std::string& source, double seconds) {
  if (!server_) server_.emplace(target_, options_);
  server_->folder.start_over(source);
  std::ignore = ftruncate(server_->errors.get(), 0);
  const bool has_started = server_->requests.writer.write_all(fmt::format("{}", seconds)) &&
                           receive(server_->replies, 1, kImportSeconds) == "\n";
  Completed done;
  if (!has_started || !(std::istringstream(receive(server_->replies, kLongestReply,
                                                   seconds * kLimitsWithProgress)) >>
                        done.status >> server_->cpu_seconds)) {
    server_.reset();
    return std::nullopt;
  }
  done.err = server_->errors.tail(kMostErrors);
  return server_->folder.result(std::move(done), source, options_);
}

}  // namespace dangle
