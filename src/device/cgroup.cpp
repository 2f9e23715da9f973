#include "device/cgroup.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace headrace::device {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& commas, const std::string& name) {
  return (',' + commas + ',').find(',' + name + ',') != std::string::npos;
}

/// The process's group for a controller of version 1, or with no name for version 2.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

/// mountinfo writes a space or a backslash in a path as a backslash and three octal digits.
fs::path unescaped_path(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
    const long code = std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

/// The directories of that group and of its ancestors, as far as they are mounted.
std::vector<fs::path> group_directories(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  const std::optional<fs::path> group = own_group(root, controller);
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; group && std::getline(mounts, line);) {
    std::string skipped;
    std::string top;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream fields(line);
    fields >> skipped >> skipped >> skipped >> top >> mount_point;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> type >> skipped >> options;
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(options, controller))
      continue;
    const fs::path below = group->lexically_relative(unescaped_path(top));
    if (below.empty() || *below.begin() == "..") continue;
    directories.push_back(root / unescaped_path(mount_point).relative_path());
    for (const fs::path& name : below) directories.push_back(directories.back() / name);
  }
  return directories;
}

/// 0 where there is no limit: for "max", -1 or a missing file.
std::size_t read_limit(std::istream&& text) {
  std::int64_t number = 0;
  return text >> number && number > 0 ? static_cast<std::size_t>(number) : 0;
}

void tighten(std::optional<std::size_t>& limit, std::size_t other) {
  if (other > 0) limit = std::min(limit.value_or(other), other);
}

std::size_t whole_cpus(std::size_t quota, std::size_t period) {
  return period == 0 ? 0 : (quota + period - 1) / period;
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  for (const fs::path& group : group_directories(root, "")) {
    std::size_t quota = 0;
    std::size_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    tighten(limits.cpus, whole_cpus(quota, period));
    tighten(limits.memory_bytes, read_limit(std::ifstream(group / "memory.max")));
  }
  for (const fs::path& group : group_directories(root, "cpu")) {
    tighten(limits.cpus, whole_cpus(read_limit(std::ifstream(group / "cpu.cfs_quota_us")),
                                    read_limit(std::ifstream(group / "cpu.cfs_period_us"))));
  }
  for (const fs::path& group : group_directories(root, "memory")) {
    tighten(limits.memory_bytes, read_limit(std::ifstream(group / "memory.limit_in_bytes")));
    // This one counts the ancestors that a container does not see.
    std::ifstream statistics(group / "memory.stat");
    for (std::string word; statistics >> word && word != "hierarchical_memory_limit";) {
    }
    tighten(limits.memory_bytes, read_limit(std::move(statistics)));
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/");
  return limits;
}

std::size_t host_memory_bytes() {
  const auto physical = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::getpagesize());
  return std::min(cgroup_limits().memory_bytes.value_or(physical), physical);
}

}  // namespace headrace::device
