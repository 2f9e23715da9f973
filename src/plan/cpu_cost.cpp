#include "plan/cpu_cost.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::plan {
namespace {

constexpr double kCpuLaunchSeconds = 1e-5;
constexpr double kCpuBytesPerCycle = 40;
constexpr double kCpuRowCycles = 40;

/// A functor's body is opaque, so its work is guessed from what it reads. A tap on memory costs
/// `gather` more.
double cpu_work(const graph::Graph& graph, const Group& group, const Node& node, double gather) {
  if (node.is_load()) return node.type->size < 4 ? 0.5 : 0;
  double work = 1;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const graph::Read& read = graph.stages[node.stage].reads[index];
    const Operand& operand = node.operands[index];
    const auto words =
        static_cast<double>(read.has_source() ? words_of(*graph.fields[read.source].type) : 1);
    double tap = 1.2 * words;
    if (operand.inlined != kNone) {
      tap += 4 + cpu_work(graph, group, group.inlined[operand.inlined], gather);
    } else if (operand.port != kNone) {
      tap += gather * words;
    }
    work += tap * static_cast<double>(read.tap_count());
  }
  return work;
}

}  // namespace

Cost estimate_on_cpu(const graph::Graph& graph, const Group& group, const Tactic& tactic,
                     const Layout& layout, const Workload& workload, const Machine& machine) {
  auto tasks = static_cast<double>(workload.frames);
  graph::PerAxis<double> task{};
  double overlap = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto cuts =
        static_cast<double>(tasks_along(axis, group, tactic, layout, workload.extents));
    task[axis] = static_cast<double>(std::max<std::int64_t>(workload.extents[axis], 1)) / cuts;
    tasks *= cuts;
    overlap *= 1 + (1 - 1 / cuts) * static_cast<double>(group.halo[axis].size() - 1) / task[axis];
  }

  const bool collective = tactic.kind == Kind::collective;
  const bool tiled = tactic.kind == Kind::tile;
  const bool fits = layout.scratch_bytes * 2 <= static_cast<std::int64_t>(machine.scratch_bytes);
  const double gather = tiled ? 40 : group.inlined.empty() ? 0.5 : 8;
  double cycles = collective ? 0 : 500;
  for (const Node& node : group.nodes) {
    double rows = 1;
    for (int axis = 0; axis < kX; ++axis)
      rows *= task[axis] + static_cast<double>(node.need[axis].size() - 1);
    const double columns = task[kX] + static_cast<double>(node.need[kX].size() - 1);
    const double passes = tiled ? (node.port != kNone && !node.is_load() ? 2 : 1) : 0;
    const double lane = static_cast<double>(std::min<std::size_t>(node.type->size, 4));
    const double element =
        (cpu_work(graph, group, node, gather) + passes * (fits ? 2 : 8)) * lane / kCpuBytesPerCycle;
    cycles += rows * (columns * element + (collective ? 0 : tiled ? passes : 0.3) * kCpuRowCycles);
  }

  Cost cost = port_traffic(graph, group, workload);
  const bool cached =
      2 * (cost.bytes_read + cost.bytes_written) < static_cast<double>(machine.cache_bytes);
  cost.bytes_read *= (1 + overlap) / 2;
  const double speed = machine.bytes_per_second * (cached ? 1.5 : 0.85);
  cost.seconds = kCpuLaunchSeconds +
                 std::hypot((cost.bytes_read + cost.bytes_written) / speed,
                            std::ceil(tasks / machine.cores) * cycles / machine.cycles_per_second);
  return cost;
}

}  // namespace headrace::plan
