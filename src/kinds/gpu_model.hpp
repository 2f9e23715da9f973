// The frame of a GPU kind's cost model. Its figures are fitted on an H200, and count work in
// instructions of one thread.
#pragma once

#include <cmath>

#include "kinds/gpu_rates.hpp"
#include "kinds/work.hpp"

namespace headrace::kinds {

inline constexpr double kWarpsIssuedPerCycle = 3.4;
inline constexpr double kCyclesPerLoneInstruction = 1.6;
inline constexpr double kLoadCycles = 1100;
inline constexpr double kCrossLaneCost = 3;
inline constexpr double kGlobalTapCost = 5;
// An inlined body may be far dearer than its reads show, and is paid for at every tap.
inline constexpr double kInlinedCallCost = 4;

class GpuModel : protected Kernel {
 public:
  GpuModel(const Kernel& kernel, const Workload& workload)
      : Kernel(kernel),
        workload_(workload),
        elements_(graph::volume(workload.extents) * workload.frames),
        tasks_(ceil_div(workload.frames, config.strips)) {
    for (int axis = 0; axis < kAxes; ++axis) {
      const double count = tasks_along(axis, group, config, layout, workload.extents);
      tasks_ *= count;
      task_[axis] = extent(axis) / count;
      overlap_ *= 1 + (count - 1) * (group.halo[axis].size() - 1) / extent(axis);
    }
  }
  virtual ~GpuModel() = default;

  Cost cost() const {
    constexpr double kLaunchSeconds = 2e-6;
    Cost cost = port_traffic(graph, group, workload_);
    const bool cached = cost.bytes_read + cost.bytes_written < 0.5 * machine.cache_bytes;
    // Neighbouring tasks run together, so the cache serves much of their shared halo.
    cost.bytes_read *= 1 + 0.5 * (overlap_ - 1);
    const double memory =
        (cost.bytes_read + cost.bytes_written) / machine.bytes_per_second / (cached ? 1.5 : 0.85);
    cost.seconds = kLaunchSeconds + std::hypot(memory, cycles(cached) / machine.cycles_per_second);
    return cost;
  }

 protected:
  /// `cached`: the launch's arrays fit in the L2 cache.
  virtual double cycles(bool cached) const = 0;

  double extent(int axis) const { return std::max<double>(workload_.extents[axis], 1); }
  double tasks_per_core() const { return std::ceil(tasks_ / machine.cores); }
  const graph::Type& type_of(const graph::Read& read) const {
    return *graph.fields[read.source].type;
  }

  /// A functor's body is opaque, so its work is guessed from what it reads.
  double work_of(const Node& node) const {
    if (node.is_load()) return node.type->size < 4 ? 1 : 0;
    double taps = 1;
    double inlined = 0;
    for (const auto& [read, operand] : links_of(graph, node)) {
      taps += (read.has_source() ? 1.2 * words_of(type_of(read)) : 1.2) * read.tap_count();
      if (operand.inlined != kNone)
        inlined += (kInlinedCallCost + work_of(group.inlined[operand.inlined])) * read.tap_count();
    }
    const Work own = work_of_call(graph, node);
    return inlined +
           std::max(taps, own.instructions * (own.has_doubles ? machine.floats_per_double : 1));
  }

  /// The taps of a node that go to memory, or else those that go to other threads' cells.
  double taps_of(const Node& node, bool on_memory) const {
    double taps = 0;
    for (const auto& [read, operand] : links_of(graph, node)) {
      if (on_memory && operand.inlined != kNone) {
        taps += read.tap_count() * taps_of(group.inlined[operand.inlined], true);
      } else if (on_memory ? operand.port != kNone : operand.node != kNone && !read.pointwise()) {
        taps += read.tap_count() * words_of(type_of(read));
      }
    }
    return taps;
  }

  const Workload& workload_;
  double elements_;
  double tasks_;
  double overlap_ = 1;             // elements loaded for each one needed
  graph::PerAxis<double> task_{};  // the mean task's extents
};

}  // namespace headrace::kinds
