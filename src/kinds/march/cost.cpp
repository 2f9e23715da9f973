#include "kinds/gpu_model.hpp"
#include "kinds/march/march.hpp"

namespace headrace::kinds {
namespace {

constexpr double kCachedLoadCycles = 300;
// A longer loop begins to miss the instruction cache.
constexpr double kCachedInstructions = 1400;
constexpr double kSlowingPerInstruction = 1.3e-4;
constexpr double kTestedSliceFactor = 1.5;
constexpr double kRaggedSliceFactor = 3;
// Of the stages' text, with every call written out. Past this a kernel takes many seconds to
// compile, and the compiler stops inlining.
constexpr double kMostTokens = 50000;
constexpr double kSchedulers = 4;
constexpr std::int64_t kRegistersPerCore = 65536;
constexpr std::int64_t kMaxRegisters = 255;

class MarchModel final : public GpuModel {
 public:
  using GpuModel::GpuModel;

 private:
  /// Instructions of a marching warp for one slice.
  double slice_work(int unroll) const {
    double slice = 40;
    for (std::size_t index = 0; index < group.nodes.size(); ++index) {
      const Node& node = group.nodes[index];
      const plan::Line& line = layout.lines[index];
      const double words = words_of(*node.type);
      // Registers are only renamed if a turn of the loop brings each back to its place.
      const double packing = node.is_load() && node.type->size < 4 ? 0.25 : 1;
      const double moves =
          unroll % line.slices == 0 ? 0 : 0.7 * packing * words * (line.slices - 1) / unroll;
      const double element = work_of(node) + moves + 4 * kGlobalTapCost * taps_of(node, true);
      slice += march_rows(group, node, config).size() *
               (config.width * element + (node.port != kNone ? 8 : 0) +
                kCrossLaneCost * words * (line.sides[kX].size() - 1));
      if (is_stacked(config)) slice += (line.rim.size() - 1) * (4 + 2 * config.width * words);
    }
    return slice;
  }

  double tokens() const {
    double count = 0;
    for (const Node& node : group.nodes) {
      count += work_of_call(graph, node).tokens * march_rows(group, node, config).size();
    }
    return count * config.width * (config.unroll + 1);
  }

  double share_of_ragged_tasks() const { return 0; }

  double cycles(bool cached) const override {
    const int along = graph::first_axis(group.rank);
    const graph::Interval halo = group.halo[along];
    const double warm_up = halo.size() - 1;
    // Of a task at the border, which the launch waits for if there is only one wave.
    const double depth = std::min<double>(config.depth, extent(along));
    const double inside = std::max(depth - (halo.end - 1), 0.0);
    const double fast = std::floor(inside / config.unroll) * config.unroll;
    const double slice = slice_work(config.unroll);
    const double misses =
        kSlowingPerInstruction * std::max(slice * config.unroll - kCachedInstructions, 0.0);
    const double warp = 300 + slice * (1 + misses) * fast +
                        kTestedSliceFactor * slice_work(1) * (0.6 * warm_up + depth - fast);
    const double ragged = share_of_ragged_tasks();
    const double slowest =
        ragged > 0 ? kRaggedSliceFactor * slice_work(1) * (0.6 * warm_up + depth) : warp;

    const double resident = tasks_on_core(*this);
    const double waves = std::ceil(tasks_per_core() / resident);
    // Rows, unlike planes, are asked into the cache well ahead.
    const double waiting = (cached || group.rank == 2 ? kCachedLoadCycles : kLoadCycles) *
                           (warm_up + depth / std::min(config.prefetch, config.unroll));
    const double in_turn = (waves - 1) * std::hypot(warp * kCyclesPerLoneInstruction, waiting) +
                           std::hypot(slowest * kCyclesPerLoneInstruction, waiting);
    const double spilled = layout.registers - plan::most_registers(layout.threads);
    const double spills = spilled > 0 ? std::min(1.15 + spilled / 200, 4.0) : 1;
    const double together =
        std::ceil(tasks_per_core() * config.warps / layout.tasks_in_block / kSchedulers) *
        kSchedulers * std::lerp(warp, slowest, ragged) / kWarpsIssuedPerCycle;
    const double length = std::max(tokens() / kMostTokens, 1.0);
    // Little more than the greater of the two.
    return spills * length * std::sqrt(std::hypot(together * together, in_turn * in_turn));
  }
};

}  // namespace

Cost estimate_march(const Kernel& kernel, const Workload& workload) {
  return MarchModel(kernel, workload).cost();
}

std::int64_t tasks_on_core(const Kernel& kernel) {
  const Layout& layout = kernel.layout;
  const std::int64_t registers = std::min(layout.registers, kMaxRegisters + 1);
  const std::int64_t blocks = std::min<std::int64_t>(
      {kRegistersPerCore / registers / layout.threads, 2048 / layout.threads,
       static_cast<std::int64_t>(kernel.machine.scratch_bytes) / (layout.scratch_bytes + 1)});
  return std::max<std::int64_t>(blocks, 1) * layout.tasks_in_block;
}

}  // namespace headrace::kinds
