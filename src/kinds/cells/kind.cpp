#include "kinds/cells/cells.hpp"
#include "kinds/collective.hpp"

namespace headrace::kinds {
namespace {

class Cells final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.has_cells(); }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    if (!on_gpu_) return;
    layout.threads = kSlices * kWarpSize;
    layout.scratch_bytes = std::int64_t{kSlices} * detail::kMostWidening *
                           static_cast<int>(graph.result_of(group.collector.stage).type->size);
  }

  std::int64_t shares(const Graph& graph, const Group& group,
                      const graph::Sizes& sizes) const override {
    return sizes.extents[collector_of(graph, group).result][kX];
  }
  std::int64_t launch_depth(const Graph& /*graph*/, const Group& group,
                            const KernelConfig& /*config*/,
                            const graph::Sizes& sizes) const override {
    return std::min(sizes.lengths[group.collector.stage],
                    graph::volume(sizes.extents[group.domain]));
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    const int per_block = header.depth <= kernels::kShortSegment ? kernel.layout.threads
                          : header.depth <= kLongestUncutCell    ? kSlices
                                                                 : 1;
    return blocks_for_units(frames_of(header.box) * header.shares, per_block, header,
                            kernel.machine);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    (on_gpu_ ? write_gpu_cells : write_cpu_cells)(f, box, worker);
  }
};

}  // namespace

const KernelKind& cells(plan::Target target) { return instance_for<Cells>(target); }

}  // namespace headrace::kinds
