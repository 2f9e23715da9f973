// The limits that a container or a batch system sets through control groups, version 1 or 2.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace headrace::device {

/// The tightest of this process's groups and their ancestors.
struct CgroupLimits {
  /// The quota of CPU time, in whole CPUs, rounded up.
  std::optional<std::size_t> cpus;
  std::optional<std::size_t> memory_bytes;
};

/// From the `proc` and `sys` under `root`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

/// As they were when first asked for.
const CgroupLimits& cgroup_limits();

/// The machine's memory, or the groups' limit if that is less.
std::size_t host_memory_bytes();

}  // namespace headrace::device
