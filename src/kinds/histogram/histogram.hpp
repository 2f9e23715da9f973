// The kind of histograms.
#pragma once

#include "kinds/collective.hpp"

namespace headrace::kinds {

class Histogram final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.op == graph::Op::histogram; }

  KernelConfig most(const Group& /*group*/) const override {
    return on_gpu_ ? KernelConfig{.width = kMaxPerThread, .warps = kMaxThreads / kWarpSize}
                   : KernelConfig{};
  }
  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    if (!on_gpu_) return {base};
    KernelConfig wide = base;
    wide.width = vector_width(group);
    std::vector<KernelConfig> configs;
    for (const int warps : {16, 12, 1}) configs.emplace_back(wide).warps = warps;
    configs.push_back(base);
    return configs;
  }
  void lay_out(const Graph& /*graph*/, const Group& /*group*/, const KernelConfig& config,
               const Machine& /*machine*/, Layout& layout) const override {
    if (!on_gpu_) return;
    layout.threads = std::max(kDirectThreads, config.warps * kWarpSize);
    layout.scratch_bytes = (kernels::kSharedBins + kWarpSize) * sizeof(unsigned);
  }

  std::int64_t shares(const Graph& graph, const Group& group,
                      const graph::Sizes& sizes) const override {
    return sizes.extents[collector_of(graph, group).result][kY];
  }
  std::int64_t launch_depth(const Graph& graph, const Group& group, const KernelConfig& /*config*/,
                            const graph::Sizes& sizes) const override {
    return shares(graph, group, sizes);
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    return blocks_for_units(frames_of(header.box) * header.shares, 1, header, kernel.machine);
  }
  // No last, partly filled wave of blocks.
  void even_out_waves(const Kernel& kernel, const std::function<std::int64_t()>& wave,
                      kernels::Header& header) const override {
    const std::int64_t frames = frames_of(header.box);
    const std::int64_t all = frames * header.shares;
    const std::int64_t at_once = all > kernel.machine.cores ? wave() : 0;
    if (at_once == 0) return;
    // A share may at most double, so that its counts still fit in 32 bits.
    const std::int64_t fewer = all / at_once * at_once / frames;
    if (2 * fewer >= header.shares) header.depth = header.shares = fewer;
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override;
};

inline const KernelKind& histogram(plan::Target target) { return instance_for<Histogram>(target); }

}  // namespace headrace::kinds
