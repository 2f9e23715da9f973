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
constexpr double kCachedLoadCycles = 300;
// A longer loop begins to miss the instruction cache.
constexpr double kCachedInstructions = 1400;
constexpr double kSlowingPerInstruction = 1.3e-4;
constexpr double kBarrierCycles = 60;
constexpr double kCrossLaneCost = 3;
constexpr double kGlobalTapCost = 5;
constexpr double kSharedWordTapCost = 2;
constexpr double kWideWordTapCost = 2;
constexpr double kTableTapCost = 1;
constexpr double kPatchTapCost = 1;
// Of each plane of a window that comes from L2, and of finding a thread's place in the next plane.
constexpr double kFarPlaneCost = 8;
constexpr double kNextPlaneCost = 30;
constexpr double kStrayFactor = 10;
// An inlined body may be far dearer than its reads show, and is paid for at every tap.
constexpr double kInlinedCallCost = 4;
constexpr double kEdgePathFactor = 1.8;
constexpr double kTestedSliceFactor = 1.5;
constexpr double kSchedulers = 4;
constexpr std::int64_t kRegistersPerCore = 65536;
constexpr std::int64_t kMaxRegisters = 255;

constexpr double kMostReadPerElement = 16;

/// A functor's body is opaque, so its work is guessed from what it reads.
double work_of(const Graph& graph, const Group& group, const Node& node) {
  if (node.is_load()) return node.type->size < 4 ? 1 : 0;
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
    const double compute = gpu_cycles(cached) / machine_.cycles_per_second;
    cost.seconds = kGpuLaunchSeconds + std::hypot(memory, compute);
    return cost;
  }

 private:
  double tasks_per_core() const { return std::ceil(tasks_ / machine_.cores); }
  double ports() const { return static_cast<double>(group_.ports.size()); }

  double gpu_cycles(bool cached) const {
    if (tactic_.kind == Kind::march) return march_cycles(cached);
    return tactic_.kind == Kind::tile ? tile_cycles() : direct_cycles();
  }

  bool has_patches() const { return !group_.finer.empty() || !layout_.tables.empty(); }

  bool takes_words(const graph::Read& read) const {
    if (!fills_words(graph_, read)) return false;
    const auto size = static_cast<std::int64_t>(graph_.fields[read.source].type->size);
    return tactic_.width * size % 16 == 0 && workload_.extents[kX] * size % 16 == 0;
  }

  /// Of one tap on memory in a direct or collective group.
  double tap_cost(const Node& node, const graph::Read& read, int port) const {
    const graph::Type& type = *graph_.fields[read.source].type;
    const auto words = static_cast<double>(words_of(type));
    if (std::ranges::count(layout_.tables, port, &Table::port) > 0) return kTableTapCost;
    if (has_patches() && tiling_of(graph_, node.stage, read)) return kPatchTapCost * words;
    if (takes_words(read)) return kWideWordTapCost * words;
    const graph::AxisMap map = read.map_of(kX);
    const bool steady = read.kind != graph::ReadKind::whole && map.variable == kNone;
    // How far apart the taps of neighbouring threads lie, in words.
    const double spread = tactic_.width * static_cast<double>(std::min<std::size_t>(type.size, 4)) /
                          4 *
                          (steady ? static_cast<double>(std::abs(map.constant.scale)) /
                                        static_cast<double>(map.constant.divisor)
                                  : 1);
    const bool shares_words = steady && type.size < 4 && spread >= 2 && map.constant.divisor == 1 &&
                              read.window[kX].low != read.window[kX].high;
    return shares_words ? kSharedWordTapCost
                        : words * (kGlobalTapCost + 1.3 * std::max(spread - 1, 0.0));
  }

  double taps_cost(const Node& node) const {
    double cost = 0;
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      const graph::Read& read = graph_.stages[node.stage].reads[index];
      const Operand& operand = node.operands[index];
      if (operand.port == kNone) continue;
      double tap = 0;
      if (operand.inlined == kNone) {
        tap = tap_cost(node, read, operand.port);
        const graph::AxisWindow planes = read.window[graph::kZ];
        if (read.map_of(graph::kZ).follows != kNone)
          cost += kFarPlaneCost * (planes.high - planes.low) /
                  static_cast<double>(layout_.tile[graph::kZ]);
      } else {
        // In a patch, nothing is computed twice.
        const bool once = has_patches() && tiling_of(graph_, node.stage, read);
        tap = taps_cost(group_.inlined[operand.inlined]) - (once ? kInlinedCallCost : 0);
      }
      cost += tap * static_cast<double>(read.tap_count());
    }
    return cost;
  }

  /// Elements that take the slowest path: all if a table does not fit, and those of a finer stage
  /// that no patch holds.
  double stray_elements() const {
    const auto too_long = [&](const Table& table) {
      return workload_.fields[group_.ports[table.port].field][kX] > tactic_.table;
    };
    double strays = std::ranges::any_of(layout_.tables, too_long) ? elements_ : 0;
    for (const Finer& finer : group_.finer) {
      const std::int64_t held = graph::volume(workload_.fields[group_.ports[finer.port].field]);
      strays += std::max(static_cast<double>(held * workload_.frames) /
                                 static_cast<double>(graph::volume(finer.scale)) -
                             elements_,
                         0.0);
    }
    return strays;
  }

  /// The share of a row's time that is added by its two ends, where a warp waits for the threads
  /// that take their elements one by one.
  double share_at_edges() const {
    const auto moves = [&](graph::StageId stage) {
      return std::ranges::any_of(graph_.stages[stage].reads, [&](const graph::Read& read) {
        return (read.window[kX].low != 0 || read.window[kX].high != 0) &&
               !tiling_of(graph_, stage, read) && !takes_words(read);
      });
    };
    if (tactic_.width == 1 || std::ranges::none_of(group_.stages, moves)) return 0;
    const auto columns = static_cast<double>(std::max<std::int64_t>(workload_.extents[kX], 1));
    return kEdgePathFactor * std::min(2.0 * kWarpSize * tactic_.width / columns, 1.0);
  }

  double direct_cycles() const {
    const auto planes = static_cast<double>(layout_.tile[graph::kZ]);
    double work = (20 + 8 * ports() + (planes > 1 ? kNextPlaneCost : 0)) / tactic_.width;
    for (const Node& node : group_.nodes) work += work_of(graph_, group_, node) + taps_cost(node);
    const double cycles_per_element = work / machine_.cores / kWarpSize / kWarpsIssuedPerCycle;
    if (tactic_.kind == Kind::collective) return cycles_per_element * elements_;
    const int down = depth_axis(group_, tactic_.kind);
    const double tiles = std::ceil(task_[down] / static_cast<double>(layout_.tile[down]));
    const double task =
        tiles * work * (1 + share_at_edges()) * static_cast<double>(graph::volume(layout_.tile)) +
        (has_patches() ? 350.0 : 200.0) * layout_.threads;
    const double waves =
        std::ceil(tasks_per_core() * layout_.threads / (group_.finer.empty() ? 1536 : 768));
    return std::hypot(tasks_per_core() * task / kWarpSize / kWarpsIssuedPerCycle,
                      waves * tiles * planes * kLoadCycles) +
           kStrayFactor * cycles_per_element * stray_elements();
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

  /// Instructions of a marching warp for one slice.
  double slice_work(int unroll) const {
    double slice = 40;
    for (std::size_t index = 0; index < group_.nodes.size(); ++index) {
      const Node& node = group_.nodes[index];
      const Line& line = layout_.lines[index];
      const auto words = static_cast<double>(words_of(*node.type));
      // Registers are only renamed if a turn of the loop brings each back to its place.
      const double packing = node.is_load() && node.type->size < 4 ? 0.25 : 1;
      const double moves =
          unroll % line.slices == 0 ? 0 : 0.7 * packing * words * (line.slices - 1) / unroll;
      const double element = work_of(graph_, group_, node) + moves +
                             4 * kGlobalTapCost * taps_of(graph_, group_, node, true);
      slice += static_cast<double>(march_rows(group_, node, tactic_)) *
               (tactic_.width * element + (node.port != kNone ? 8 : 0) +
                kCrossLaneCost * words * static_cast<double>(line.sides[kX].size() - 1));
    }
    return slice;
  }

  double march_cycles(bool cached) const {
    const int along = graph::first_axis(group_.rank);
    const graph::Interval halo = group_.halo[along];
    const auto warm_up = static_cast<double>(halo.size() - 1);
    // Of a task at the border, which the launch waits for if there is only one wave.
    const double depth = std::min<double>(
        tactic_.depth, static_cast<double>(std::max<std::int64_t>(workload_.extents[along], 1)));
    const double inside = std::max(depth - static_cast<double>(halo.end - 1), 0.0);
    const double fast = std::floor(inside / tactic_.unroll) * tactic_.unroll;
    const double slice = slice_work(tactic_.unroll);
    const double misses =
        kSlowingPerInstruction * std::max(slice * tactic_.unroll - kCachedInstructions, 0.0);
    const double warp = 300 + slice * (1 + misses) * fast +
                        kTestedSliceFactor * slice_work(1) * (0.6 * warm_up + depth - fast);

    const double resident =
        static_cast<double>(resident_warps(tactic_, layout_, machine_)) / machine_.cores;
    const double waves = std::ceil(tasks_per_core() / resident);
    // Rows, unlike planes, are asked into the cache well ahead.
    const double waiting = (cached || group_.rank == 2 ? kCachedLoadCycles : kLoadCycles) *
                           (warm_up + depth / std::min(tactic_.prefetch, tactic_.unroll));
    const double alone = std::hypot(warp * kCyclesPerLoneInstruction, waiting);
    const auto spilled = static_cast<double>(layout_.registers - kMaxRegisters);
    const double spills = spilled > 0 ? std::min(1.15 + spilled / 200, 4.0) : 1;
    const double together =
        std::ceil(tasks_per_core() / kSchedulers) * kSchedulers * warp / kWarpsIssuedPerCycle;
    // Little more than the greater of the two.
    return spills * std::sqrt(std::hypot(together * together, waves * alone * waves * alone));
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
  const std::int64_t registers = std::min(layout.registers, kMaxRegisters + 1);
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
