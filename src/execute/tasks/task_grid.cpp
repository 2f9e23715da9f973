#include "execute/tasks/task_grid.hpp"

#include "codegen/kernels/tasks.hpp"
#include "execute/group_launch.hpp"
#include "execute/launch_order.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

std::int64_t collective_blocks(const graph::Graph& graph, plan::Fused fused,
                               const graph::Sizes& sizes, const plan::Machine& machine,
                               int threads) {
  fused.layout.threads = threads;
  const std::vector<transfer::Array> nowhere(graph.fields.size());
  GroupLaunch launch;
  launch.place(graph, fused, sizes, {nowhere},
               {graph::whole_box(sizes.extents[fused.group.domain]), {0, 1}});
  return launch.blocks(machine);
}

}  // namespace

std::int64_t TaskGrid::size() const {
  std::int64_t count = workers;
  for (const auto& pieces : cuts) count *= std::ssize(pieces);
  return count;
}

graph::Box TaskGrid::box(std::int64_t task) const {
  graph::Box result;
  for (int axis = graph::kX; axis >= 0; --axis) {
    result[axis] = cuts[axis][task % std::ssize(cuts[axis])];
    task /= std::ssize(cuts[axis]);
  }
  return result;
}

TaskGrid cut_tasks(const graph::Graph& graph, const plan::Fused& fused,
                   std::span<const std::int64_t> grain, const graph::Sizes& sizes,
                   const plan::Machine& machine, int threads) {
  const graph::Extents& extents = sizes.extents[fused.group.domain];
  TaskGrid grid;
  if (!has_work(graph, fused.group, sizes)) return grid;
  if (fused.group.collector.stage != graph::kNone) {
    for (int axis = 0; axis < graph::kAxes; ++axis) grid.cuts[axis] = {{0, extents[axis]}};
    grid.workers =
        graph::ceil_div(collective_blocks(graph, fused, sizes, machine, threads), grain[0]);
    return grid;
  }
  graph::Extents units = graph::kUnitExtents;
  std::ranges::copy_backward(grain, units.end());
  std::int64_t tasks = 1;
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    kernels::Cut cut =
        fused.kind().cut(fused.on(graph, machine), axis, {0, extents[axis]}, extents[axis]);
    cut.size *= std::min(units[axis], cut.count(extents[axis]));
    const std::int64_t count = cut.count(extents[axis]);
    if (count > kMaxTasksInFlight / tasks) {
      fail(
          "illegal plan for these shapes: the group of {} has over {} tasks; give it a larger "
          "grain",
          plan::stage_names(graph, fused.group.stages), kMaxTasksInFlight);
    }
    tasks *= count;
    for (std::int64_t index = 1, begin = 0; index <= count; ++index) {
      const std::int64_t end = index == count ? extents[axis] : cut.extra_first + index * cut.size;
      grid.cuts[axis].push_back({std::exchange(begin, end), end});
    }
  }
  return grid;
}

}  // namespace headrace::execute
