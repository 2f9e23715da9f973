#include "kinds/collective.hpp"
#include "kinds/fold_writer.hpp"
#include "kinds/lines/lines.hpp"
#include "kinds/work.hpp"

namespace headrace::kinds {
namespace {

class Lines final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.has_lines() && !last.sweeps(); }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& config,
               const Machine& machine, Layout& layout) const override {
    CollectiveKind::lay_out(graph, group, config, machine, layout);
    if (!on_gpu_ || !scans_columns(graph, group)) return;
    layout.threads = kColumnWarps * kWarpSize;
    // Odd rounds have slots of their own.
    layout.scratch_bytes =
        2 * round_bytes(graph.result_of(group.collector.stage).type->size) * layout.threads;
  }

  // What follows a scan is computed with less parallelism: on a CPU, element by element.
  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    Cost cost = CollectiveKind::estimate(kernel, workload);
    const double elements = graph::real_volume(workload.extents) * workload.frames;
    const double rate =
        kernel.machine.cores * kernel.machine.cycles_per_second * (on_gpu_ ? kWarpSize : 2);
    for (const Node& node : kernel.group.epilogue | std::views::drop(1))
      cost.seconds += work_of_call(kernel.graph, node).instructions * elements / rate;
    return cost;
  }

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
    const std::int64_t length = std::min(header.depth, header.extent[axis]);
    int in_block = kernel.layout.threads;
    if (axis == kX && length > kernels::kShortSegment) in_block /= kWarpSize;
    if (scans_columns(kernel.graph, kernel.group) && length > kShortColumn) in_block = kWarpSize;
    return blocks_for_units(frames_of(header.box) * volume(segment_counts(header, axis)), in_block,
                            header, kernel.machine);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_lines(f, box, worker);
  }
};

}  // namespace

const KernelKind& lines(plan::Target target) { return instance_for<Lines>(target); }

}  // namespace headrace::kinds
