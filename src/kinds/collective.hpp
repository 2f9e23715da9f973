// The base of the kinds that hand a direct group's values to its last stage.
#pragma once

#include "codegen/kernels/shares.hpp"
#include "emit/function.hpp"
#include "kinds/cpu_model.hpp"
#include "kinds/direct/direct.hpp"

namespace headrace::kinds {

class CollectiveKind : public KernelKind {
 public:
  explicit CollectiveKind(plan::Target target)
      : KernelKind({.name = plan::Kind::collective}), on_gpu_(target == plan::Target::gpu) {}

  void lay_out(const Graph& /*graph*/, const Group& /*group*/, const KernelConfig& /*config*/,
               const Machine& /*machine*/, Layout& layout) const override {
    if (on_gpu_) layout.threads = kDirectThreads / 2;
  }
  Cost estimate(const Kernel& kernel, const Workload& workload) const override {
    return on_gpu_ ? estimate_gpu_direct(kernel, workload)
                   : CpuModel(kernel, workload, false).cost();
  }
  kernels::Cut cut(const Kernel& /*kernel*/, int /*axis*/, graph::Interval /*part*/,
                   std::int64_t /*extent*/) const override {
    return {1};
  }

 protected:
  static const graph::Stage& collector_of(const Graph& graph, const Group& group) {
    return graph.stages[group.collector.stage];
  }

  const bool on_gpu_;
};

/// One instance for each device, which is never destroyed: other threads may plan during exit.
template <class Own>
const KernelKind& instance_for(plan::Target target) {
  static const auto& on_gpu = *new Own(plan::Target::gpu);
  static const auto& on_cpu = *new Own(plan::Target::cpu);
  return target == plan::Target::gpu ? on_gpu : on_cpu;
}

}  // namespace headrace::kinds
