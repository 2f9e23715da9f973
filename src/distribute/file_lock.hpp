#pragma once

#include <optional>
#include <string>

#include "device/process.hpp"
#include "device/system.hpp"

namespace headrace::distribute {

/// Sole use of a file that is replaced by renaming, so the lock is on ".NAME.lock" beside it. It
/// ends with its process at the latest.
class FileLock {
 public:
  /// Throws if another holds it.
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  bool is_still_named() const;

  std::string name_;
  std::optional<device::File> file_;
  std::optional<device::Watchdog> watchdog_;
};

}  // namespace headrace::distribute
