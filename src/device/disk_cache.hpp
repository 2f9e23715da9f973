#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace headrace::device {

/// Compiled code, shared by a user's processes without locks. A cache that cannot be read or
/// written acts as an empty one, and so does a damaged entry.
class DiskCache {
 public:
  /// Two digests.
  struct Key {
    std::string request;
    std::string compiler;
  };
  struct Usage {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  DiskCache(std::filesystem::path directory, std::uint64_t limit)
      : directory_(std::move(directory)), limit_(limit) {}
  /// As docs/kernel-cache.md describes. Throws if HEADRACE_CACHE_SIZE is not a size.
  static DiskCache from_environment();

  std::optional<std::string> find(const Key& key) const;
  std::optional<std::string> find_from_any_compiler(std::string_view request) const;
  /// Then evicts the least recently used entries, down to the limit.
  void store(const Key& key, std::string_view binary) const;

  const std::filesystem::path& directory() const { return directory_; }
  std::uint64_t limit() const { return limit_; }
  Usage usage() const;
  /// Makes the directory if it is missing. Returns why it must not be used, if so.
  std::optional<std::string> prepare() const;

 private:
  /// Prepares it, and tells the user once if it is off against their will.
  bool is_on() const;
  std::optional<std::string> read_entry(const std::string& name) const;
  void trim() const;

  std::filesystem::path directory_;
  std::uint64_t limit_;
};

}  // namespace headrace::device
