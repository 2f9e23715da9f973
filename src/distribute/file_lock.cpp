#include "distribute/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "graph/fail.hpp"

namespace headrace::distribute {

FileLock::FileLock(const std::string& path) {
  std::error_code error;
  const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) fail("{}: cannot write: {}", path, error.message());
  name_ = target.parent_path() / fmt::format(".{}.lock", target.filename().string());
  do {
    file_.emplace(open(name_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (file_->descriptor() < 0) fail("{}: cannot write: {}", path, device::last_system_error());
    // Any other error is that of a file system without locks, as some clusters mount theirs.
    if (flock(file_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      fail("{}: another job that is running uses this file; give each job its own", path);
  } while (!is_still_named());
  watchdog_.emplace(name_);
}

FileLock::~FileLock() { unlink(name_.c_str()); }

// The last holder may have removed it between our opening and our locking.
bool FileLock::is_still_named() const {
  struct stat held {};
  struct stat named {};
  return fstat(file_->descriptor(), &held) == 0 && stat(name_.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace headrace::distribute
