#include "kinds/collective.hpp"
#include "kinds/lines/lines.hpp"

namespace headrace::kinds {
namespace {

class Lines final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.has_lines(); }

  std::int64_t shares(const Graph& graph, const Group& group,
                      const graph::Sizes& sizes) const override {
    const graph::Stage& stage = collector_of(graph, group);
    const std::int64_t extent = sizes.extents[stage.result][stage.axis];
    if (stage.op == graph::Op::scan) return ceil_div(extent, sizes.lengths[group.collector.stage]);
    return graph.drops_axis(group.collector.stage) ? 1 : extent;
  }
  std::int64_t launch_depth(const Graph& /*graph*/, const Group& group,
                            const KernelConfig& /*config*/,
                            const graph::Sizes& sizes) const override {
    return sizes.lengths[group.collector.stage];
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    const int axis = collector_of(kernel.graph, kernel.group).axis;
    const bool by_warp =
        axis == kX && std::min(header.depth, header.extent[kX]) > kernels::kShortSegment;
    return blocks_for_units(frames_of(header.box) * volume(segment_counts(header, axis)),
                            kernel.layout.threads / (by_warp ? kWarpSize : 1), header,
                            kernel.machine);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    (on_gpu_ ? write_gpu_lines : write_cpu_lines)(f, box, worker);
  }
};

}  // namespace

const KernelKind& lines(plan::Target target) { return instance_for<Lines>(target); }

}  // namespace headrace::kinds
