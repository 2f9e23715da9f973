// A route within a memory limit, or else the limit that would do.
#pragma once

#include <optional>
#include <string>

#include "execute/chunks/route.hpp"

namespace headrace::execute {

/// On the CPU the spills count too.
std::optional<Route> find_route(const Problem& problem, std::int64_t limit);

/// Why there is no route under some limit.
struct Obstacle {
  /// Names the stage.
  std::string reason;
  /// The smallest limit with a route, if any has one.
  std::optional<std::int64_t> limit;
};
Obstacle find_obstacle(const Problem& problem);

}  // namespace headrace::execute
