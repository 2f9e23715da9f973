#include "device/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include <headrace/files.hpp>

#include "graph/fail.hpp"

namespace headrace::device {

std::string read_file(const std::filesystem::path& path, std::uintmax_t most_mebibytes,
                      std::string_view what) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) fail("{}: {}", what, error.message());
  if (bytes > most_mebibytes << 20U)
    fail("{}: it is over the limit of {} MiB", what, most_mebibytes);
  std::optional<std::string> text = read_output_file(path);
  if (!text) fail("{}: {}", what, last_system_error());
  return std::move(*text);
}

Draft::Draft(const std::string& path) : path_(path) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) refuse(error.message());
  name_ = target_.parent_path() / fmt::format(".{}.tmp", temporary_name());
}

Draft::Draft(const std::string& path, std::string_view ending) : Draft(path) {
  name_.replace_filename(fmt::format(".{}.{}", target_.filename().string(), ending));
  is_shared_ = true;
}

Draft::~Draft() { discard(); }

void Draft::create(std::string_view contents) const {
  struct stat old {};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) refuse("it is not a regular file");
  if (replaces && ::access(target_.c_str(), W_OK) != 0) refuse();
  if (!is_shared_)
    file_.emplace(::open(target_.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666));
  if (descriptor() < 0) {  // NFS, for one, has no unnamed files
    watchdog_.emplace(name_);
    ::unlink(name_.c_str());
    file_.emplace(::open(name_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  if (!file_->write_all(contents)) refuse();
  if (replaces) ::fchmod(descriptor(), old.st_mode & ACCESSPERMS);
}

bool Draft::link_as(const std::filesystem::path& name) const {
  const std::string own = fmt::format("/proc/self/fd/{}", descriptor());
  return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void Draft::commit() const {
  if (!watchdog_) {
    if (link_as(target_)) return;
    watchdog_.emplace(name_);  // only a file with a name can replace another
    if (!link_as(name_)) refuse();
  }
  if (::rename(name_.c_str(), target_.c_str()) != 0) refuse();
  watchdog_.reset();
  if (!is_shared_) return;
  // A checkpoint must outlast a power cut.
  const File folder(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(folder.descriptor());
}

void Draft::discard() const {
  file_.reset();
  if (watchdog_) ::unlink(name_.c_str());
  watchdog_.reset();
}

void Draft::refuse(const std::string& cause) const {
  discard();
  fail("{}: cannot write: {}", path_, cause);
}

}  // namespace headrace::device

namespace headrace {

void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write) {
  const device::Draft draft(path);
  draft.create();
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      ::fdopen(::fcntl(draft.descriptor(), F_DUPFD_CLOEXEC, 0), "w+b"), std::fclose);
  if (!file) draft.refuse();
  write(file.get());
  if (std::ferror(file.get()) != 0 || std::fclose(file.release()) != 0) draft.refuse();
  draft.commit();
}

void require_replaceable(const std::string& path) { device::Draft(path).create(); }

}  // namespace headrace
