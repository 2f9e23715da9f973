// An out-of-core plan within a memory limit, or else the limit that would do.
#pragma once

#include <optional>
#include <string>

#include "execute/chunks/out_of_core_plan.hpp"

namespace headrace::execute {

/// Spills that do not fit in `host_bytes` go into pages.
std::optional<OutOfCorePlan> plan_out_of_core(const ChunkedFrame& problem, std::int64_t limit,
                                              std::int64_t host_bytes);

/// Why there is no out-of-core plan under some limit.
struct Obstacle {
  /// Names the stage.
  std::string reason;
  /// The smallest limit with an out-of-core plan.
  std::int64_t limit;
};
Obstacle find_obstacle(const ChunkedFrame& problem);
/// For a pass that has to stay one.
Obstacle obstacle_of(const ChunkedFrame& problem, const ChunkPass& pass);

}  // namespace headrace::execute
