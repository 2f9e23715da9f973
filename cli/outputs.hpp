#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace cli {

/// Finds out, before any work is done, whether a call may write where it asks to.
class Outputs {
 public:
  explicit Outputs(const std::vector<std::string>& inputs);

  /// Throws if `path` is an input, under any name.
  void require_not_input(const std::string& path) const;
  /// Throws if `path` is an input or an earlier output, or cannot be written.
  void claim(const std::string& path);

 private:
  std::set<std::pair<dev_t, ino_t>> inputs_;
  std::set<std::string> claimed_;
};

void require_extension(const std::string& path, const std::vector<std::string>& allowed);

}  // namespace cli
