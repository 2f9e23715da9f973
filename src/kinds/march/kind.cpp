#include "codegen/kernels/shares.hpp"
#include "kinds/march/march.hpp"
#include "kinds/work.hpp"

namespace headrace::kinds {
namespace {

/// The depth at which a march is cut into about so many tasks.
std::int64_t depth_for_tasks(std::int64_t tasks, const Kernel& kernel, const Extents& extents,
                             std::int64_t frames) {
  const int along = march_axis(kernel.group, kernel.config.kind);
  std::int64_t abreast = std::max<std::int64_t>(ceil_div(frames, kernel.config.strips), 1);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (axis != along)
      abreast *= tasks_along(axis, kernel.group, kernel.config, kernel.layout, extents);
  }
  abreast = std::max<std::int64_t>(abreast, 1);
  return ceil_div(std::clamp<std::int64_t>(extents[along], 1, kMaxNarrow),
                  std::max<std::int64_t>(tasks / abreast, 1));
}

/// A plan's depth fills a GPU with the tasks of a whole run. This one does so with less.
std::int64_t filling_depth(const Kernel& kernel, const Extents& extents, std::int64_t frames) {
  const auto& [graph, group, config, layout, machine] = kernel;
  const std::int64_t depth =
      depth_for_tasks(tasks_on_core(kernel, extents) * machine.cores, kernel, extents, frames);
  // A task shorter than its warm-up would gain little.
  const std::int64_t warm_up = group.halo[march_axis(group, config.kind)].size();
  return std::min<std::int64_t>(round_up(std::max(depth, warm_up), config.unroll), config.depth);
}

/// Nested loops over a wide window may visit all its cells, however few are taps. The compiler then
/// takes many seconds, and still leaves the window in memory.
bool loops_over_wide_window(const Graph& graph, const Group& group) {
  bool found = false;
  for_each_link(graph, group, [&](int reader, int /*source*/, const graph::Read& read) {
    std::int64_t cells = 1;
    for (const graph::AxisWindow& axis : read.window) cells *= axis.high - axis.low + 1;
    found |= cells > kMaxRegisterTaps && work_of_call(graph, group.nodes[reader]).loops > 1;
  });
  return found;
}

class Marching : public TaskKind {
 public:
  explicit Marching(plan::Kind name)
      : TaskKind({.name = name,
                  .form = plan::Form::unrolled,
                  .shares_cells = true,
                  .runs_to_completion = name == plan::Kind::march,
                  .has_lanes = true,
                  .most_extent = kMaxNarrow}) {}

  KernelConfig most(const Group& group) const override {
    return {.width = kMaxPerThread,
            .rows = group.rank == 3 ? kMaxPerThread : 1,
            .depth = kMaxNarrow,
            .unroll = kMaxPerThread,
            .prefetch = kMaxPerThread,
            .warps = kMaxThreads / kWarpSize,
            .strips = traits.name == plan::Kind::march ? kWarpSize : 1};
  }

  std::vector<int> depths(const Kernel& kernel, const Workload& workload) const override {
    std::vector<int> depths;
    // Whole waves of tasks, or a part of one.
    for (const int quarters : {1, 2, 4, 8, 12, 16, 20, 24, 32}) {
      const std::int64_t tasks =
          tasks_on_core(kernel, workload.extents) * kernel.machine.cores * quarters / 4;
      const std::int64_t depth = depth_for_tasks(tasks, kernel, workload.extents, workload.frames);
      for (const int unit : {1, kernel.config.unroll})
        depths.push_back(
            static_cast<int>(std::min<std::int64_t>(round_up(depth, unit), kMaxNarrow)));
    }
    std::ranges::sort(depths);
    depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
    return depths;
  }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine, Layout& layout) const override {
    lay_out_march(graph, group, config, machine, layout);
  }
  int depth_axis(const Group& group) const override { return march_axis(group, traits.name); }

  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    constexpr double kFromLocalMemory = 20;
    Cost cost = estimate_march(kernel, workload);
    if (loops_over_wide_window(kernel.graph, kernel.group)) cost.seconds *= kFromLocalMemory;
    return cost;
  }
  // Shorter marches spend more of their time warming up.
  double slowing(const Kernel& kernel, const Extents& part) const override {
    const double warm_up = kernel.group.halo[depth_axis(kernel.group)].size() - 1;
    return (1 + warm_up / filling_depth(kernel, part, 1)) / (1 + warm_up / kernel.config.depth);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_march(f, box, worker);
  }

  // No margin lies beyond a border.
  kernels::Cut cut(const Kernel& kernel, int axis, graph::Interval part,
                   std::int64_t extent) const override {
    const kernels::Cut even = TaskKind::cut(kernel, axis, part, extent);
    if (kernel.group.periodic[axis]) return even;
    const auto [before, after] = kernel.layout.margins[axis];
    return {even.size, part.begin == 0 ? before : 0, part.end == extent ? after : 0};
  }
  void fill_machine(const Kernel& kernel, kernels::Header& header) const override {
    const kernels::Box& box = header.box;
    Extents extents{};
    for (int axis = 0; axis < kAxes; ++axis) extents[axis] = box.end[axis] - box.begin[axis];
    header.depth = filling_depth(kernel, extents, frames_of(box));
  }
};

class March final : public Marching {
 public:
  March() : Marching(plan::Kind::march) {}

  std::string obstacle(const Group& group) const override {
    return group.rank == 2 || group.rank == 3 ? "" : "marching needs 2 or 3 axes";
  }

  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    KernelConfig config = base;
    std::vector<KernelConfig> configs;
    const int widest = std::min(2 * vector_width(group), 16);
    for (config.width = widest; config.width >= std::max(widest / 8, 1); config.width /= 2) {
      for (config.rows = 1; config.rows <= (depth_axis(group) == kZ ? 8 : 1); config.rows *= 2) {
        // With so many cells a multiprocessor holds eight warps. In one block they share halo rows.
        config.warps = config.rows > 1 && config.width * config.rows >= kWarpSize ? 8 : 4;
        for (const int unroll : {1, 2, 3, 4, 6, 8}) {
          config.unroll = unroll;
          for (config.prefetch = 1; config.prefetch <= std::min(unroll, 4); config.prefetch *= 2)
            configs.push_back(config);
        }
      }
    }
    return configs;
  }

  // Frames share a warp where their rows leave it half empty.
  KernelConfig fitted(KernelConfig config, const Workload& workload) const override {
    config.strips = 1;
    while (2 * config.strips <= std::min<std::int64_t>(workload.frames, kWarpSize / 4) &&
           2 * workload.extents[kX] * config.strips <= kWarpSize * config.width)
      config.strips *= 2;
    return config;
  }
};

class Planes final : public Marching {
 public:
  Planes() : Marching(plan::Kind::planes) {}

  std::string obstacle(const Group& group) const override {
    return group.rank == 3 ? "" : "only 3 axes have planes";
  }

  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    if (group.rank != 3 || group.halo[kY].size() == 1) return {};
    KernelConfig config = base;
    std::vector<KernelConfig> configs;
    const int widest = std::min(vector_width(group), 8);
    for (config.width = widest; config.width >= std::max(widest / 4, 1); config.width /= 2) {
      for (config.rows = 1; config.rows <= 4; config.rows *= 2) {
        for (const int warps : {4, 8, 12, 16, 24, 32}) {
          config.warps = warps;
          for (const auto& [unroll, prefetch] :
               {std::pair{1, 1}, {2, 1}, {2, 2}, {3, 1}, {3, 2}, {3, 3}}) {
            config.unroll = unroll;
            config.prefetch = prefetch;
            configs.push_back(config);
          }
        }
      }
    }
    return configs;
  }
};

}  // namespace

const KernelKind& planes() {
  static const auto& kind = *new Planes;
  return kind;
}

const KernelKind& march() {
  static const auto& kind = *new March;
  return kind;
}

}  // namespace headrace::kinds
