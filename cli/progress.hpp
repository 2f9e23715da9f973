#pragma once

#include <cstddef>
#include <string_view>

namespace cli {

/// While it lives, a terminal's standard error shows "[3/20] name". One job alone shows nothing.
class Progress {
 public:
  Progress(std::size_t done, std::size_t total, std::string_view name);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  bool shown_;
};

}  // namespace cli
