#include "kinds/collective.hpp"
#include "kinds/scatter/scatter.hpp"

namespace headrace::kinds {
namespace {

class Scatter final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.scatters(); }

  KernelConfig most(const Group& /*group*/) const override {
    return on_gpu_ ? KernelConfig{.width = kMaxPerThread} : KernelConfig{};
  }
  std::vector<KernelConfig> candidates(const Group& group,
                                       const KernelConfig& base) const override {
    if (!on_gpu_) return {base};
    KernelConfig wide = base;
    wide.width = std::min(vector_width(group), 4);
    return {wide, base};
  }
  void lay_out(const Graph& /*graph*/, const Group& /*group*/, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    if (!on_gpu_) return;
    layout.threads = kDirectThreads;
    layout.scratch_bytes = kernels::kScatterBytes;
  }

  std::int64_t shares(const Graph& graph, const Group& group,
                      const graph::Sizes& sizes) const override {
    return sizes.extents[collector_of(graph, group).result][kY];
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    return blocks_for_units(frames_of(header.box) * header.shares * std::abs(header.depth), 1,
                            header, kernel.machine);
  }
  bool clears_first(const Kernel& kernel, const graph::Sizes& sizes, kernels::Header& header,
                    kernels::Header& clearing) const override {
    constexpr std::int64_t kBlocksOnACore = 20;  // four waves
    constexpr std::int64_t kWorthABlock = 8192;
    if (!on_gpu_) return false;
    const Extents& rows = sizes.extents[kernel.group.collected()];
    const std::int64_t worthwhile = volume(header.extent) / rows[kY] / (kWorthABlock / 2);
    const std::int64_t slices =
        std::min(worthwhile, kBlocksOnACore * kernel.machine.cores /
                                 std::max<std::int64_t>(frames_of(header.box) * header.shares, 1));
    const std::int64_t pieces = ceil_div(rows[kX], kWorthABlock);
    if (slices <= 1 && pieces <= 2) return false;
    clearing = header;
    clearing.depth = -std::max<std::int64_t>(pieces, 1);
    header.depth = std::max<std::int64_t>(slices, 2);
    return true;
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_scatter(f, box, worker);
  }
};

}  // namespace

const KernelKind& scatter(plan::Target target) { return instance_for<Scatter>(target); }

}  // namespace headrace::kinds
