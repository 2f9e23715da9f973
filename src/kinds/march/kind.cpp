#include "codegen/kernels/shares.hpp"
#include "kinds/march/march.hpp"

namespace headrace::kinds {
namespace {

/// The depth at which a march is cut into about so many warps.
std::int64_t depth_for_warps(std::int64_t warps, const Kernel& kernel, const Extents& extents,
                             std::int64_t frames) {
  const int along = graph::first_axis(kernel.group.rank);
  std::int64_t abreast = std::max<std::int64_t>(frames, 1);
  for (int axis = along + 1; axis < kAxes; ++axis)
    abreast *= tasks_along(axis, kernel.group, kernel.config, kernel.layout, extents);
  return ceil_div(std::clamp<std::int64_t>(extents[along], 1, kMaxNarrow),
                  std::max<std::int64_t>(warps / abreast, 1));
}

/// A plan's depth fills a GPU with the tasks of a whole run. This one does so with less.
std::int64_t filling_depth(const Kernel& kernel, const Extents& extents, std::int64_t frames) {
  const auto& [graph, group, config, layout, machine] = kernel;
  const std::int64_t depth =
      depth_for_warps(warps_on_core(kernel) * machine.cores, kernel, extents, frames);
  // A task shorter than its warm-up would gain little.
  const std::int64_t warm_up = group.halo[graph::first_axis(group.rank)].size();
  return std::min<std::int64_t>(round_up(std::max(depth, warm_up), config.unroll), config.depth);
}

class March final : public TaskKind {
 public:
  March()
      : TaskKind({.name = plan::Kind::march,
                  .form = plan::Form::unrolled,
                  .shares_cells = true,
                  .runs_to_completion = true,
                  .has_lanes = true,
                  .most_extent = kMaxNarrow}) {}

  std::string obstacle(const Group& group) const override {
    return group.rank == 2 || group.rank == 3 ? "" : "marching needs 2 or 3 axes";
  }
  KernelConfig most(const Group& group) const override {
    return {.width = kMaxPerThread,
            .rows = group.rank == 3 ? kMaxPerThread : 1,
            .depth = kMaxNarrow,
            .unroll = kMaxPerThread,
            .prefetch = kMaxPerThread,
            .warps = kMaxThreads / kWarpSize};
  }

  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    KernelConfig config = base;
    std::vector<KernelConfig> configs;
    config.warps = 4;
    const int widest = std::min(2 * vector_width(group), 16);
    for (config.width = widest; config.width >= std::max(widest / 8, 1); config.width /= 2) {
      for (config.rows = 1; config.rows <= (group.rank == 3 ? 8 : 1); config.rows *= 2) {
        for (const int unroll : {1, 2, 3, 4, 6, 8}) {
          config.unroll = unroll;
          for (config.prefetch = 1; config.prefetch <= std::min(unroll, 4); config.prefetch *= 2)
            configs.push_back(config);
        }
      }
    }
    return configs;
  }

  std::vector<int> depths(const Kernel& kernel, const Workload& workload) const override {
    std::vector<int> depths;
    // Whole waves of warps, or a part of one.
    for (const int quarters : {1, 2, 4, 8, 12, 16, 32}) {
      const std::int64_t warps = warps_on_core(kernel) * kernel.machine.cores * quarters / 4;
      const std::int64_t depth = depth_for_warps(warps, kernel, workload.extents, workload.frames);
      for (const int unit : {1, kernel.config.unroll})
        depths.push_back(
            static_cast<int>(std::min<std::int64_t>(round_up(depth, unit), kMaxNarrow)));
    }
    std::ranges::sort(depths);
    depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
    return depths;
  }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& /*machine*/, Layout& layout) const override {
    lay_out_march(graph, group, config, layout);
  }
  int depth_axis(const Group& group) const override { return graph::first_axis(group.rank); }

  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    return estimate_march(kernel, workload);
  }
  // Shorter marches spend more of their time warming up.
  double slowing(const Kernel& kernel, const Extents& part) const override {
    const double warm_up = kernel.group.halo[depth_axis(kernel.group)].size() - 1;
    return (1 + warm_up / filling_depth(kernel, part, 1)) / (1 + warm_up / kernel.config.depth);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_march(f, box, worker);
  }

  // The outer columns of a strip only feed the others, but none lie beyond a border.
  kernels::Cut cut(const Kernel& kernel, int axis, graph::Interval part,
                   std::int64_t extent) const override {
    kernels::Cut strip = TaskKind::cut(kernel, axis, part, extent);
    if (axis != kX || kernel.group.periodic[kX]) return strip;
    return {strip.size, part.begin == 0 ? kernel.layout.left : 0,
            part.end == extent ? kernel.layout.right : 0};
  }
  void fill_machine(const Kernel& kernel, kernels::Header& header) const override {
    const kernels::Box& box = header.box;
    Extents extents{};
    for (int axis = 0; axis < kAxes; ++axis) extents[axis] = box.end[axis] - box.begin[axis];
    header.depth = filling_depth(kernel, extents, frames_of(box));
  }
};

}  // namespace

const KernelKind& march() {
  static const auto& kind = *new March;
  return kind;
}

}  // namespace headrace::kinds
