// The kind that sorts a list of points into a table. A block takes one table of a frame.
#pragma once

#include "kinds/collective.hpp"

namespace headrace::kinds {

class PointIndex final : public CollectiveKind {
 public:
  using CollectiveKind::CollectiveKind;

  bool takes(const graph::Stage& last) const override { return last.op == graph::Op::index; }
  void lay_out(const Graph& /*graph*/, const Group& /*group*/, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    if (on_gpu_) layout.threads = kDirectThreads;
  }
  std::int64_t shares(const Graph& /*graph*/, const Group& /*group*/,
                      const graph::Sizes& /*sizes*/) const override {
    return 1;
  }
  std::int64_t blocks(const Kernel& kernel, const kernels::Header& header) const override {
    return blocks_for_units(frames_of(header.box) * tables(), 1, header, kernel.machine);
  }
  void write(emit::Function& f, const emit::Box& box, const emit::Worker& worker) const override;

 private:
  int tables() const { return on_gpu_ ? 2 : 1; }
};

inline const KernelKind& point_index(plan::Target target) {
  return instance_for<PointIndex>(target);
}

}  // namespace headrace::kinds
