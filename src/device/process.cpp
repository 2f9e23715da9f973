#include "device/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <random>
#include <thread>

#include "device/cancellation.hpp"
#include "device/interruption.hpp"
#include "device/system.hpp"

namespace headrace::device {
namespace {

struct ChildProcess {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  /// 0 for a new one. Either way, a signal to the caller's group passes it by.
  pid_t group = 0;
  bool blocks_signals = false;
  /// Negative for /dev/null.
  int input = -1;
  /// Takes its output and errors. Empty for the caller's own.
  std::filesystem::path log{};
};

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns 0 if it fails, and sets `errno`.
pid_t start_process(ChildProcess child) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (child.input < 0) {
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  } else {
    ::posix_spawn_file_actions_adddup2(&actions, child.input, STDIN_FILENO);
  }
  if (!child.log.empty()) {
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, child.log.c_str(),
                                       O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  child.blocks_signals ? ::sigfillset(&signals) : ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setpgroup(&attributes, child.group);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t process = 0;
  const int error =
      ::posix_spawn(&process, child.arguments[0].c_str(), &actions, &attributes,
                    pointers_to(child.arguments).data(), pointers_to(child.environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? process : 0;
}

void reap(pid_t child) {
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::vector<std::string> environment_with_tmpdir(const std::filesystem::path& directory) {
  std::vector<std::string> entries{"TMPDIR=" + directory.string()};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("TMPDIR=")) entries.emplace_back(*entry);
  }
  return entries;
}

/// Returns the wait status: 0 too if the application ignores SIGCHLD, which discards it.
int await_compiler(pid_t child, pid_t group) try {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (CancellationScope::current().stop_requested()) throw Cancelled();
    Interruption::check();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
} catch (...) {
  ::kill(-group, SIGTERM);
  reap(child);
  throw;
}

}  // namespace

Watchdog::Watchdog() { start("kill -s TERM 0", ""); }

// A compiler that is being ended may still add a file.
Watchdog::Watchdog(const std::filesystem::path& litter) {
  start(R"(for try in 1 2 3 4 5; do command -p rm -rf -- "$1" 2>&- && break; done)", litter);
}

// Nothing is ever written to the pipe, so `read` returns when the kernel closes our end. A service
// manager signals all of a job's processes at once, hence the trap.
void Watchdog::start(const std::string& action, const std::string& argument) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const File their_end(ends[0]);
  pipe_ = ends[1];
  process_ =
      start_process({.arguments = {"/bin/sh", "-c", "trap '' HUP INT TERM; read _; " + action,
                                   "headrace-watchdog", argument},
                     .environment = {},
                     .blocks_signals = true,
                     .input = their_end.descriptor()});
}

Watchdog::~Watchdog() {
  if (process_ != 0 && ::kill(process_, SIGKILL) == 0) reap(process_);
  if (pipe_ >= 0) ::close(pipe_);
}

std::string temporary_name() {
  std::random_device random;
  return fmt::format("headrace-{:08x}{:08x}", random(), random());
}

void write_source_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (!File(::creat(path.c_str(), S_IRUSR | S_IWUSR)).write_all(text)) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), last_system_error()));
  }
}

std::optional<std::string> read_output_file(const std::filesystem::path& path) {
  return File(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).read_all();
}

std::string run_compiler(std::vector<std::string> arguments, const std::filesystem::path& output) {
  const std::filesystem::path log = output.string() + ".log";
  const Watchdog watchdog;
  const pid_t child = start_process({.arguments = arguments,
                                     .environment = environment_with_tmpdir(output.parent_path()),
                                     .group = watchdog.group(),
                                     .log = log});
  if (child == 0) {
    throw CompileError(
        fmt::format("cannot start the compiler {}: {}", arguments[0], last_system_error()));
  }
  const int status = await_compiler(child, watchdog.group() != 0 ? watchdog.group() : child);
  if (auto binary = read_output_file(output); binary && status == 0) return std::move(*binary);

  std::string report = read_output_file(log).value_or("");
  if (WIFSIGNALED(status)) report += fmt::format("(ended by signal {})", WTERMSIG(status));
  throw CompileError(fmt::format("{} could not compile a kernel:\n{}", arguments[0], report));
}

}  // namespace headrace::device
