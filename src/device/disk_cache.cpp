#include "device/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <vector>

#include <headrace/error.hpp>

#include "device/digest.hpp"
#include "device/files.hpp"
#include "device/note.hpp"
#include "device/permissions.hpp"
#include "device/system.hpp"

namespace headrace::device {
namespace {

namespace fs = std::filesystem;

// An entry is named REQUEST-COMPILER.kernel, and holds the version, a checksum, then the binary.
constexpr std::string_view kEntryVersion = "headrace kernel 1\n";
constexpr std::size_t kEntryHeaderBytes = kEntryVersion.size() + kDigestLength;
constexpr std::string_view kEntrySuffix = ".kernel";
constexpr std::size_t kEntryStemLength = 2 * kDigestLength + 1;
constexpr std::uint64_t kDefaultCacheLimit = std::uint64_t{256} << 20;

std::string entry_name(const DiskCache::Key& key) {
  return fmt::format("{}-{}{}", key.request, key.compiler, kEntrySuffix);
}

std::string entry_header(std::string_view name, std::string_view binary) {
  return std::string(kEntryVersion) + digest(std::array{name, binary});
}

// The kernel's own time stamps are too coarse to order uses in quick succession.
void mark_used(int file) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::futimens(file, std::array{now, now}.data());
}

struct CacheFile {
  std::string name;
  std::uint64_t bytes;
  std::pair<std::time_t, long> used;
};

// Only files named as we name them: the directory may hold the user's own as well.
std::vector<CacheFile> list_cache_files(const fs::path& directory) {
  std::vector<CacheFile> files;
  std::error_code error;
  for (fs::directory_iterator it(directory, error), end; !error && it != end; it.increment(error)) {
    std::string name = it->path().filename();
    if (name.find_first_not_of("0123456789abcdef-") != kEntryStemLength) continue;
    const std::string_view suffix = std::string_view(name).substr(kEntryStemLength);
    struct stat status {};
    if (suffix != kEntrySuffix || ::lstat(it->path().c_str(), &status) != 0) continue;
    files.push_back({std::move(name),
                     static_cast<std::uint64_t>(status.st_size),
                     {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return files;
}

fs::path configured_cache_directory() {
  if (const fs::path chosen = environment("HEADRACE_CACHE_DIR"); !chosen.empty()) {
    std::error_code ignored;
    return fs::absolute(chosen, ignored);
  }
  // The XDG specification says to ignore a relative path.
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) {
    return base / "headrace";
  }
  std::error_code ignored;
  const fs::path home = environment("HOME");
  return home.is_absolute() && fs::is_directory(home, ignored) ? home / ".cache/headrace" : "";
}

std::uint64_t configured_cache_limit() {
  const std::string text = environment("HEADRACE_CACHE_SIZE");
  if (text.empty()) return kDefaultCacheLimit;
  std::uint64_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  constexpr std::array<std::pair<std::string_view, int>, 4> kUnits{
      {{"", 0}, {"KB", 10}, {"MB", 20}, {"GB", 30}}};
  for (const auto& [unit, shift] : kUnits) {
    if (error == std::errc() && unit == rest &&
        count <= std::numeric_limits<std::uint64_t>::max() >> shift) {
      return count << shift;
    }
  }
  throw Error(fmt::format(
      "HEADRACE_CACHE_SIZE is '{}': expected a whole number of bytes, KB, MB or GB, as in 256MB",
      text));
}

}  // namespace

DiskCache DiskCache::from_environment() {
  return {configured_cache_directory(), configured_cache_limit()};
}

std::optional<std::string> DiskCache::prepare() const {
  if (limit_ == 0) return "its size limit is 0";
  if (directory_.empty()) return "there is no home directory, and HEADRACE_CACHE_DIR is not set";
  struct stat status {};
  if (::stat(directory_.c_str(), &status) != 0) {
    fs::path prefix;
    std::string cause;
    for (const fs::path& part : directory_) {
      prefix /= part;
      if (::mkdir(prefix.c_str(), S_IRWXU) != 0 && errno != EEXIST && cause.empty()) {
        cause = last_system_error();
      }
    }
    if (::stat(directory_.c_str(), &status) != 0) {
      return "it cannot be made: " + (cause.empty() ? last_system_error() : cause);
    }
  }
  if (!S_ISDIR(status.st_mode)) return "it is not a directory";
  return why_not_private(directory_, status);
}

bool DiskCache::is_on() const {
  const std::optional<std::string> reason = prepare();
  if (reason && limit_ > 0) {
    const std::string place = directory_.empty() ? "" : " " + directory_.string();
    note_once(fmt::format("the kernel cache{} is off, so every process compiles again: {}", place,
                          *reason));
  }
  return !reason;
}

std::optional<std::string> DiskCache::read_entry(const std::string& name) const {
  const File file(::open((directory_ / name).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  // The open file is checked too, as the directory may have been swapped since `prepare`.
  struct stat status {};
  if (file.descriptor() < 0 || ::fstat(file.descriptor(), &status) != 0 ||
      why_not_private(directory_ / name, status)) {
    return std::nullopt;
  }
  const std::optional<std::string> entry = file.read_all();
  if (!entry || entry->size() < kEntryHeaderBytes) return std::nullopt;
  std::string binary = entry->substr(kEntryHeaderBytes);
  if (!entry->starts_with(entry_header(name, binary))) return std::nullopt;
  mark_used(file.descriptor());
  return binary;
}

std::optional<std::string> DiskCache::find(const Key& key) const {
  if (!is_on()) return std::nullopt;
  return read_entry(entry_name(key));
}

std::optional<std::string> DiskCache::find_from_any_compiler(std::string_view request) const {
  if (!is_on()) return std::nullopt;
  for (const CacheFile& file : list_cache_files(directory_)) {
    if (!file.name.starts_with(request)) continue;
    if (auto binary = read_entry(file.name)) return binary;
  }
  return std::nullopt;
}

void DiskCache::store(const Key& key, std::string_view binary) const {
  if (kEntryHeaderBytes + binary.size() > limit_ || !is_on()) return;
  const std::string name = entry_name(key);
  try {
    const Draft draft(directory_ / name);
    draft.create(entry_header(name, binary).append(binary));
    ::fchmod(draft.descriptor(), S_IRUSR | S_IWUSR);
    mark_used(draft.descriptor());
    draft.commit();
  } catch (const Error&) {
    return;  // the kernel then lasts for the process
  }
  trim();
}

void DiskCache::trim() const {
  std::vector<CacheFile> files = list_cache_files(directory_);
  std::sort(files.begin(), files.end(),
            [](const CacheFile& a, const CacheFile& b) { return a.used > b.used; });
  std::uint64_t bytes = 0;
  for (const CacheFile& file : files) {
    bytes += file.bytes;
    if (bytes > limit_) ::unlink((directory_ / file.name).c_str());
  }
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const CacheFile& file : list_cache_files(directory_)) {
    ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

}  // namespace headrace::device
