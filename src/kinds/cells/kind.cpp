#include "kinds/cells/cells.hpp"
#include "kinds/collective.hpp"
#include "kinds/fold_writer.hpp"

namespace headrace::kinds {
namespace {

class Cells final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.has_cells(); }

  void lay_out(const Graph& graph, const Group& group, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    const std::size_t total = graph.result_of(group.collector.stage).type->size;
    layout.threads = on_gpu_ ? kCellThreads : 1;
    layout.scratch_bytes = round_bytes(total) * rounds_in_batch(total) * (on_gpu_ ? 1 : 2);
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
                          : header.depth <= kLongestShortCell    ? kShortCellsInBlock
                                                                 : 1;
    return blocks_for_units(frames_of(header.box) * header.shares, per_block, header,
                            kernel.machine);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override {
    write_cells(f, box, worker);
  }
};

}  // namespace

const KernelKind& cells(plan::Target target) { return instance_for<Cells>(target); }

}  // namespace headrace::kinds
