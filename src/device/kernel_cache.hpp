#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "device/compiler.hpp"
#include "device/disk_cache.hpp"

namespace headrace::device {

struct Binary {
  std::string bytes;
  bool from_disk;
  /// For a `FreshnessCheck`.
  std::string dependencies{};
};

/// From now on this process has the binary, with or without a compiler or a disk cache.
void supply(Image image);

/// From those supplied, or the disk if no header has changed since; else compiled and stored. With
/// no compiler, any compiler's entry will do.
Binary find_or_compile(const Compiler& compiler, const DiskCache& disk,
                       const codegen::Source& source);

/// `Backend::compile`, for any backend. A kernel stays loaded for as long as the cache lives.
class KernelCache {
 public:
  using Loaded = std::shared_ptr<const Kernel>;
  using Loader = std::function<std::shared_ptr<Kernel>(const codegen::Source& source,
                                                       const std::string& binary)>;

  KernelCache(std::unique_ptr<const Compiler> compiler, Loader loader, DiskCache disk);

  /// Throws the error of the first source that fails.
  std::vector<Loaded> get(std::span<const codegen::Source> sources);
  bool has_compiler() const { return compiler_->identity().has_value(); }

 private:
  struct Job;
  struct Entry {
    std::shared_future<Loaded> kernel;
    /// Empty until it is built.
    std::string dependencies;
  };

  void build(Job& job);

  std::unique_ptr<const Compiler> compiler_;
  Loader loader_;
  DiskCache disk_;
  std::mutex mutex_;
  std::map<std::string, Entry> kernels_;
  /// Work that is under way may still use them.
  std::vector<std::shared_future<Loaded>> outdated_;
};

}  // namespace headrace::device
