// The kind of an emit's two passes.
#pragma once

#include "kinds/collective.hpp"

namespace headrace::kinds {

class Compact final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override {
    return last.op == graph::Op::count_emitted || last.op == graph::Op::write_emitted;
  }

  std::int64_t shares(const Graph& graph, const Group& group,
                      const graph::Sizes& sizes) const override {
    const graph::Stage& stage = collector_of(graph, group);
    return sizes.extents[stage.aux == kNone ? stage.result : stage.aux][kX];
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    return blocks_for_units(frames_of(header.box) * header.shares,
                            kernel.layout.threads / kWarpSize, header, kernel.machine);
  }

  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override;
};

inline const KernelKind& compact(plan::Target target) { return instance_for<Compact>(target); }

}  // namespace headrace::kinds
