// The files outside its source that shaped a binary, so that a stale one is never run.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace headrace::device {

struct Dependencies {
  /// Those that were read, and those whose absence mattered.
  std::set<std::string> paths;
  /// Of the environment.
  std::set<std::string> variables;
};

/// Appends their present state. A file that changed after `start` makes the binary stale at once.
void append_dependencies(std::string& binary, const Dependencies& dependencies,
                         std::chrono::system_clock::time_point start);

/// Removes from `binary` what `append_dependencies` added, if anything, and returns it.
std::string take_dependencies(std::string& binary);

/// Looks at each file once, however many binaries depend on it. Not thread-safe.
class FreshnessCheck {
 public:
  /// `dependencies` are as `take_dependencies` gives them.
  bool holds(std::string_view dependencies);

 private:
  std::map<std::string, bool, std::less<>> verdicts_;
};

}  // namespace headrace::device
