// A rough model of a group's running time. It only has to rank tactics.
#pragma once

#include <cstdint>
#include <span>

#include "plan/layout.hpp"

namespace headrace::plan {

struct Workload {
  graph::Extents extents;
  std::int64_t frames;
  /// Of every field.
  std::span<const graph::Extents> fields;
};

struct Cost {
  /// Of one launch, which takes all the fused steps.
  double seconds;
  double bytes_read;
  double bytes_written;
};

Cost estimate(const graph::Graph& graph, const Group& group, const Tactic& tactic,
              const Layout& layout, const Workload& workload, const Machine& machine);

/// The bytes of a launch that touches each element of its ports once; no time.
Cost port_traffic(const graph::Graph& graph, const Group& group, const Workload& workload);

/// How many marching warps the whole GPU holds at once.
std::int64_t resident_warps(const Tactic& tactic, const Layout& layout, const Machine& machine);

/// Tasks along one axis.
std::int64_t tasks_along(int axis, const Group& group, const Tactic& tactic, const Layout& layout,
                         const graph::Extents& extents);

}  // namespace headrace::plan
