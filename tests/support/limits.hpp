#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <headrace/error.hpp>

namespace headrace::test {

/// The limit that `run(limit)` names when it refuses a limit of 0; 0 if it does not.
std::size_t smallest_limit(const auto& run) {
  try {
    run(std::size_t{0});
    return 0;
  } catch (const OutOfMemory& error) {
    constexpr std::string_view kLead = "the run needs at least ";
    if (!std::string_view(error.what()).starts_with(kLead)) throw;
    return std::stoull(error.what() + kLead.size());
  }
}

}  // namespace headrace::test
