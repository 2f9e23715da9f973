#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/schedule.hpp"

namespace headrace::execute {

/// The tasks of one group in one frame, in C order.
struct TaskGrid {
  /// A group of maps cuts its domain along each axis.
  graph::PerAxis<std::vector<graph::Interval>> cuts{};
  /// A collective has one box, which this many tasks share.
  std::int64_t workers = 1;

  std::int64_t size() const;
  graph::Box box(std::int64_t task) const;
};

inline constexpr std::int64_t kMaxTasksInFlight = std::int64_t{1} << 21;

/// `threads` are those of the part's blocks. Throws past `kMaxTasksInFlight`.
TaskGrid cut_tasks(const graph::Graph& graph, const plan::Fused& fused,
                   std::span<const std::int64_t> grain, const graph::Sizes& sizes,
                   const plan::Machine& machine, int threads);

}  // namespace headrace::execute
