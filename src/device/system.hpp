// The few services of the operating system that the backends share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "device/process.hpp"

namespace headrace::device {

/// Empty if the variable is not set.
std::string environment(const char* name);

/// The text of `errno`.
std::string last_system_error();

/// Changes when the file is replaced, and costs no more than a `stat`.
std::string file_identity(const std::filesystem::path& path);

/// What this process could take now, within the machine's memory, its cgroup and `ulimit -v`.
std::int64_t available_host_bytes();

/// Owns a file descriptor, which is negative if opening failed.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  /// Leaves the file open for good.
  void release() { descriptor_ = -1; }

  std::optional<std::string> read_all() const;
  [[nodiscard]] bool write_all(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// A private directory, removed with all it holds, even if the process dies.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Watchdog watchdog_;
};

}  // namespace headrace::device
