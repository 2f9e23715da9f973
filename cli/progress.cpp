#include "progress.hpp"

#include <unistd.h>

#include <cstdio>

#include <fmt/core.h>

namespace cli {

Progress::Progress(std::size_t done, std::size_t total, std::string_view name)
    : shown_(total > 1 && isatty(STDERR_FILENO) != 0) {
  // A line that wrapped could not be erased.
  if (shown_) fmt::print(stderr, "[{}/{}] {:.60}", done + 1, total, name);
}

Progress::~Progress() {
  if (shown_) std::fputs("\r\033[K", stderr);
}

}  // namespace cli
