#include "kinds/gpu_model.hpp"

namespace headrace::kinds {

GpuModel::GpuModel(const Kernel& kernel, const Workload& workload)
    : graph_(kernel.graph),
      group_(kernel.group),
      config_(kernel.config),
      layout_(kernel.layout),
      workload_(workload),
      machine_(kernel.machine) {
  elements_ = static_cast<double>(graph::volume(workload.extents) * workload.frames);
  tasks_ = static_cast<double>(workload.frames);
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto count =
        static_cast<double>(tasks_along(axis, group_, config_, layout_, workload.extents));
    const auto extent = static_cast<double>(std::max<std::int64_t>(workload.extents[axis], 1));
    tasks_ *= count;
    task_[axis] = extent / count;
    overlap_ *= 1 + (count - 1) * static_cast<double>(group_.halo[axis].size() - 1) / extent;
  }
}

Cost GpuModel::cost() const {
  constexpr double kLaunchSeconds = 2e-6;
  Cost cost = port_traffic(graph_, group_, workload_);
  const bool cached =
      cost.bytes_read + cost.bytes_written < 0.5 * static_cast<double>(machine_.cache_bytes);
  // Neighbouring tasks run together, so the cache serves much of their shared halo.
  cost.bytes_read *= 1 + 0.5 * (overlap_ - 1);
  const double memory =
      (cost.bytes_read + cost.bytes_written) / machine_.bytes_per_second / (cached ? 1.5 : 0.85);
  const double compute = cycles(cached) / machine_.cycles_per_second;
  cost.seconds = kLaunchSeconds + std::hypot(memory, compute);
  return cost;
}

double GpuModel::work_of(const Node& node) const {
  if (node.is_load()) return node.type->size < 4 ? 1 : 0;
  double work = 1;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const graph::Read& read = graph_.stages[node.stage].reads[index];
    double tap = read.has_source()
                     ? 1.2 * static_cast<double>(words_of(*graph_.fields[read.source].type))
                     : 1.2;
    if (const int inlined = node.operands[index].inlined; inlined != kNone) {
      tap += kInlinedCallCost + work_of(group_.inlined[inlined]);
    }
    work += tap * static_cast<double>(read.tap_count());
  }
  return work;
}

double GpuModel::taps_of(const Node& node, bool on_memory) const {
  double taps = 0;
  for (std::size_t index = 0; index < node.operands.size(); ++index) {
    const graph::Read& read = graph_.stages[node.stage].reads[index];
    const Operand& operand = node.operands[index];
    if (on_memory && operand.inlined != kNone) {
      taps +=
          static_cast<double>(read.tap_count()) * taps_of(group_.inlined[operand.inlined], true);
    } else if (on_memory ? operand.port != kNone : operand.node != kNone && !read.pointwise()) {
      taps += static_cast<double>(read.tap_count() * words_of(*graph_.fields[read.source].type));
    }
  }
  return taps;
}

}  // namespace headrace::kinds
