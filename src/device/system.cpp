#include "device/system.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include <headrace/error.hpp>

#include "device/cgroup.hpp"

namespace headrace::device {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string last_system_error() { return std::generic_category().message(errno); }

std::string file_identity(const std::filesystem::path& path) {
  std::error_code ignored;
  struct stat status {};
  ::stat(path.c_str(), &status);
  return fmt::format("{} {} {}.{}", std::filesystem::canonical(path, ignored).string(),
                     status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::int64_t available_host_bytes() {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t in_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> in_files;
  const std::int64_t page = ::getpagesize();
  std::int64_t bytes =
      static_cast<std::int64_t>(host_memory_bytes()) - (resident - in_files) * page;
  std::ifstream machine("/proc/meminfo");
  std::int64_t kibibytes = 0;
  for (std::string name, unit; machine >> name >> kibibytes >> unit;) {
    if (name != "MemAvailable:") continue;
    bytes = std::min(bytes, kibibytes << 10);
    break;
  }
  if (rlimit most{}; ::getrlimit(RLIMIT_AS, &most) == 0 && most.rlim_cur != RLIM_INFINITY)
    bytes = std::min(bytes, static_cast<std::int64_t>(most.rlim_cur) - mapped * page);
  return std::max<std::int64_t>(bytes, 0);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<std::string> File::read_all() const {
  if (descriptor_ < 0) return std::nullopt;  // errno tells why it did not open
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (true) {
    const ssize_t count = ::read(descriptor_, chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) bytes.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

bool File::write_all(std::string_view bytes) const {
  if (descriptor_ < 0) return false;
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

TemporaryDirectory::TemporaryDirectory()
    : path_(std::filesystem::absolute(environment("TMPDIR").empty() ? "/tmp"
                                                                    : environment("TMPDIR")) /
            temporary_name()),
      watchdog_(path_) {
  if (::mkdir(path_.c_str(), S_IRWXU) != 0) {
    throw Error(fmt::format("cannot make a temporary directory in {}: {}; set TMPDIR",
                            path_.parent_path().string(), last_system_error()));
  }
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace headrace::device
