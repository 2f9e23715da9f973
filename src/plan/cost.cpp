#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/cpu_cost.hpp"

namespace headrace::plan {
namespace {

using graph::Graph;

// GPU figures, fitted on an H200. Work is counted in instructions of one thread.
constexpr double kGpuLaunchSeconds = 2e-6;
constexpr double kWarpsIssuedPerCycle = 3.4;
constexpr double kCyclesPerLoneInstruction = 1.6;
constexpr double kLoadCycles = 1100;
constexpr double kBarrierCycles = 60;
constexpr double kCrossLaneCost = 3;
constexpr double kGlobalTapCost = 5;
// An inlined body may be far dearer than its reads show, and is paid for at every tap.
constexpr double kInlinedCallCost = 4;
constexpr double kEdgePathFactor = 1.8;
constexpr std::int64_t kRegistersPerCore = 65536;
constexpr std::int64_t kMaxRegisters = 248;

constexpr double kMostReadPerElement = 16;

/// A functor's body is opaque, so its work is guessed from what it reads.
double work_of(const Graph& graph, const Group& group, const Node& node) {
  if (node.is_load()) return node.type->size < 4 ? 0.5 : 0;
  double work = 1;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const graph::Read& read = graph.stages[node.stage].reads[index];
    double tap = read.has_source()
                     ? 1.2 * static_cast<double>(words_of(*graph.fields[read.source].type))
                     : 1.2;
    if (const int inlined = node.operands[index].inlined; inlined != kNone) {
      tap += kInlinedCallCost + work_of(graph, group, group.inlined[inlined]);
    }
    work += tap * static_cast<double>(read.tap_count());
  }
  return work;
}

/// The taps of a node that go to memory, or else those that go to other threads' cells.
double taps_of(const Graph& graph, const Group& group, const Node& node, bool on_memory) {
  double taps = 0;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const graph::Read& read = graph.stages[node.stage].reads[index];
    const Operand& operand = node.operands[index];
    if (on_memory && operand.inlined != kNone) {
      taps += static_cast<double>(read.tap_count()) *
              taps_of(graph, group, group.inlined[operand.inlined], true);
    } else if (on_memory ? operand.port != kNone : operand.node != kNone && !read.pointwise()) {
      taps += static_cast<double>(read.tap_count() * words_of(*graph.fields[read.source].type));
    }
  }
  return taps;
}

class CostModel {
 public:
  CostModel(const Graph& graph, const Group& group, const Tactic& tactic, const Layout& layout,
            const Workload& workload, const Machine& machine)
      : graph_(graph),
        group_(group),
        tactic_(tactic),
        layout_(layout),
        workload_(workload),
        machine_(machine) {
    elements_ = static_cast<double>(graph::volume(workload.extents) * workload.frames);
    tasks_ = static_cast<double>(workload.frames);
    for (int axis = 0; axis < kAxes; ++axis) {
      const auto count =
          static_cast<double>(tasks_along(axis, group, tactic, layout, workload.extents));
      const auto extent = static_cast<double>(std::max<std::int64_t>(workload.extents[axis], 1));
      tasks_ *= count;
      task_[axis] = extent / count;
      overlap_ *= 1 + (count - 1) * static_cast<double>(group.halo[axis].size() - 1) / extent;
    }
  }

  Cost cost() const {
    Cost cost = port_traffic(graph_, group_, workload_);
    const bool cached =
        cost.bytes_read + cost.bytes_written < 0.5 * static_cast<double>(machine_.cache_bytes);
    // Neighbouring tasks run together, so the cache serves much of their shared halo.
    cost.bytes_read *= 1 + 0.5 * (overlap_ - 1);
    const double memory =
        (cost.bytes_read + cost.bytes_written) / machine_.bytes_per_second / (cached ? 1.5 : 0.85);
    const double compute = gpu_cycles() / machine_.cycles_per_second;
    cost.seconds = kGpuLaunchSeconds + std::hypot(memory, compute);
    return cost;
  }

 private:
  double tasks_per_core() const { return std::ceil(tasks_ / machine_.cores); }
  double ports() const { return static_cast<double>(group_.ports.size()); }

  double gpu_cycles() const {
    if (tactic_.kind == Kind::march) return march_cycles();
    return tactic_.kind == Kind::tile ? tile_cycles() : direct_cycles();
  }

  double direct_cycles() const {
    double work = (50 + 15 * ports()) / tactic_.width;
    for (const Node& node : group_.nodes) {
      // A wide thread's taps are strided across the warp.
      const double spread =
          tactic_.width * static_cast<double>(std::min<std::size_t>(node.type->size, 4)) / 4;
      work += work_of(graph_, group_, node) +
              taps_of(graph_, group_, node, true) * (kGlobalTapCost + spread - 1);
    }
    if (tactic_.kind == Kind::collective)
      return work * elements_ / machine_.cores / kWarpSize / kWarpsIssuedPerCycle;
    const int down = depth_axis(group_, tactic_.kind);
    const double tiles = std::ceil(task_[down] / static_cast<double>(layout_.tile[down]));
    const double task =
        tiles * work * static_cast<double>(graph::volume(layout_.tile)) + 200.0 * layout_.threads;
    const double waves = std::ceil(tasks_per_core() * layout_.threads / 1536);
    return std::hypot(tasks_per_core() * task / kWarpSize / kWarpsIssuedPerCycle,
                      waves * tiles * kLoadCycles);
  }

  double tile_cycles() const {
    double work = 8 * ports() + 100.0 / tactic_.rows;
    double barriers = 0;
    for (std::size_t index = 0; index < group_.nodes.size(); ++index) {
      const Node& node = group_.nodes[index];
      const bool shared = layout_.slots[index] != kNone;
      // A column shares its vertical taps, which are about half.
      const double taps = taps_of(graph_, group_, node, false) * (0.5 + 0.5 / tactic_.rows);
      work += group_.repeats *
              (work_of(graph_, group_, node) + kCrossLaneCost * (taps + (shared ? 1 : 0)) +
               4 * kGlobalTapCost * taps_of(graph_, group_, node, true));
      barriers += shared ? group_.repeats : 0;
    }
    const double thread = work * tactic_.rows;
    const double busy = thread * layout_.threads / kWarpSize / kWarpsIssuedPerCycle;
    const double idle = kLoadCycles + barriers * kBarrierCycles;
    const std::int64_t resident = std::min<std::int64_t>(
        1024 / layout_.threads, static_cast<std::int64_t>(machine_.scratch_bytes) /
                                    std::max<std::int64_t>(layout_.scratch_bytes, 1));
    const double waves = std::ceil(tasks_per_core() / static_cast<double>(resident));
    return std::max(tasks_per_core() * busy, waves * thread * kCyclesPerLoneInstruction) +
           waves * idle;
  }

  double march_cycles() const {
    double slice = 4;
    for (std::size_t index = 0; index < group_.nodes.size(); ++index) {
      const Node& node = group_.nodes[index];
      const Line& line = layout_.lines[index];
      const auto words = static_cast<double>(words_of(*node.type));
      const double moves = line.slices - 1 > tactic_.unroll
                               ? words * (line.slices - 1) / tactic_.unroll
                           : line.slices > 1 && tactic_.unroll == 1 ? words
                                                                    : 0;
      const double element = work_of(graph_, group_, node) + moves +
                             4 * kGlobalTapCost * taps_of(graph_, group_, node, true);
      slice += static_cast<double>(march_rows(group_, node, tactic_)) *
               (tactic_.width * element + (node.port != kNone ? 6 : 0) +
                kCrossLaneCost * words * static_cast<double>(line.sides[kX].size() - 1));
    }
    const int along = graph::first_axis(group_.rank);
    const auto warm_up = static_cast<double>(group_.halo[along].size() - 1);
    const double left_over = std::fmod(std::ceil(task_[along]), tactic_.unroll);
    const double slices =
        task_[along] + 0.6 * kEdgePathFactor * warm_up + (kEdgePathFactor - 1) * left_over;
    const double warp = 200 + slice * slices;

    const double resident =
        static_cast<double>(resident_warps(tactic_, layout_, machine_)) / machine_.cores;
    const double waves = std::ceil(tasks_per_core() / resident);
    const double waiting =
        kLoadCycles * (warm_up + task_[along] / std::min(tactic_.prefetch, tactic_.unroll));
    const double alone = std::hypot(warp * kCyclesPerLoneInstruction, waiting);
    const double spills = layout_.registers > kMaxRegisters ? 4 : 1;
    return spills * std::hypot(tasks_per_core() * warp / kWarpsIssuedPerCycle, waves * alone);
  }

  const Graph& graph_;
  const Group& group_;
  const Tactic& tactic_;
  const Layout& layout_;
  const Workload& workload_;
  const Machine& machine_;
  double elements_ = 0;
  double tasks_ = 0;
  double overlap_ = 1;             // elements loaded for each one needed
  graph::PerAxis<double> task_{};  // the mean task's extents
};

}  // namespace

std::int64_t tasks_along(int axis, const Group& group, const Tactic& tactic, const Layout& layout,
                         const graph::Extents& extents) {
  const std::int64_t spared = axis == kX && !group.periodic[kX] ? layout.left + layout.right : 0;
  return graph::ceil_div(std::max<std::int64_t>(extents[axis] - spared, 1),
                         task_extents(group, tactic, layout)[axis]);
}

std::int64_t resident_warps(const Tactic& tactic, const Layout& layout, const Machine& machine) {
  const std::int64_t registers = std::min(layout.registers, kMaxRegisters + 8);
  const std::int64_t warps = std::min<std::int64_t>(kRegistersPerCore / kWarpSize / registers, 64);
  return std::max<std::int64_t>(warps / tactic.warps, 1) * tactic.warps * machine.cores;
}

Cost port_traffic(const Graph& graph, const Group& group, const Workload& workload) {
  const auto computed = static_cast<double>(graph::volume(workload.extents) * workload.frames);
  Cost cost{};
  for (const Port& port : group.ports) {
    if (port.role != Role::read && port.role != Role::written) continue;
    const double elements =
        std::min(static_cast<double>(graph::volume(workload.fields[port.field]) * workload.frames),
                 kMostReadPerElement * computed);
    (port.role == Role::written ? cost.bytes_written : cost.bytes_read) +=
        elements * static_cast<double>(graph.fields[port.field].type->size);
  }
  return cost;
}

Cost estimate(const Graph& graph, const Group& group, const Tactic& tactic, const Layout& layout,
              const Workload& workload, const Machine& machine) {
  if (machine.target == Target::cpu)
    return estimate_on_cpu(graph, group, tactic, layout, workload, machine);
  return CostModel(graph, group, tactic, layout, workload, machine).cost();
}

}  // namespace headrace::plan
