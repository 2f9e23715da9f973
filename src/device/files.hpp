// Reads and replaces users' files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "device/process.hpp"
#include "device/system.hpp"

namespace headrace::device {

/// All of a regular file. Otherwise it throws "`what`: the cause".
std::string read_file(const std::filesystem::path& path, std::uintmax_t most_mebibytes,
                      std::string_view what);

/// The file that takes a target's place, with the target's permissions. Unless it is committed, it
/// goes with the object that created it, or with that process.
class Draft {
 public:
  /// It has no name before `commit`, where the file system allows.
  explicit Draft(const std::string& path);
  /// It has a hidden name, by which other processes can open it.
  Draft(const std::string& path, std::string_view ending);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::string name() const { return name_; }
  void create(std::string_view contents = {}) const;
  int descriptor() const { return file_ ? file_->descriptor() : -1; }
  void commit() const;
  void discard() const;
  [[noreturn]] void refuse(const std::string& cause = last_system_error()) const;

 private:
  bool link_as(const std::filesystem::path& name) const;

  std::string path_;
  std::filesystem::path target_;
  std::filesystem::path name_;
  bool is_shared_ = false;
  mutable std::optional<File> file_;
  /// Set while `name_` is ours.
  mutable std::optional<Watchdog> watchdog_;
};

}  // namespace headrace::device
