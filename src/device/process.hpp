// Runs a compiler as a process of its own, and passes files to and from it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::device {

/// A small process that tidies up if this one dies, by whatever signal, before the object does.
/// A library may install no handler. Without /bin/sh, it does nothing.
class Watchdog {
 public:
  /// Ends the processes of `group()`.
  Watchdog();
  /// Removes this file or directory, which need not exist yet.
  explicit Watchdog(const std::filesystem::path& litter);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// The process group that it leads, or 0.
  pid_t group() const { return process_; }

 private:
  void start(const std::string& action, const std::string& argument);

  pid_t process_ = 0;
  int pipe_ = -1;
};

/// "headrace-" and 64 random bits, so that a `Watchdog` can know a name before it is taken.
std::string temporary_name();

/// Makes the missing directories too.
void write_source_file(const std::filesystem::path& path, std::string_view text);
std::optional<std::string> read_output_file(const std::filesystem::path& path);

/// Returns the file `output` that the compiler writes. Throws `CompileError` with all that it
/// printed, or `Cancelled` as soon as this thread's `CancellationScope` is stopped. The compiler
/// keeps its own temporary files beside `output`, and does not outlive this process.
std::string run_compiler(std::vector<std::string> arguments, const std::filesystem::path& output);

}  // namespace headrace::device
