// The frame of a GPU kind's cost model. Its figures are fitted on an H200, and count work in
// instructions of one thread.
#pragma once

#include <cmath>

#include "kinds/common.hpp"

namespace headrace::kinds {

inline constexpr double kWarpsIssuedPerCycle = 3.4;
inline constexpr double kCyclesPerLoneInstruction = 1.6;
inline constexpr double kLoadCycles = 1100;
inline constexpr double kCrossLaneCost = 3;
inline constexpr double kGlobalTapCost = 5;
// An inlined body may be far dearer than its reads show, and is paid for at every tap.
inline constexpr double kInlinedCallCost = 4;

class GpuModel {
 public:
  GpuModel(const Kernel& kernel, const Workload& workload);
  GpuModel(const GpuModel&) = delete;
  GpuModel& operator=(const GpuModel&) = delete;
  virtual ~GpuModel() = default;

  Cost cost() const;

 protected:
  /// `cached`: the launch's arrays fit in the L2 cache.
  virtual double cycles(bool cached) const = 0;

  double tasks_per_core() const { return std::ceil(tasks_ / machine_.cores); }
  double ports() const { return static_cast<double>(group_.ports.size()); }
  /// A functor's body is opaque, so its work is guessed from what it reads.
  double work_of(const Node& node) const;
  /// The taps of a node that go to memory, or else those that go to other threads' cells.
  double taps_of(const Node& node, bool on_memory) const;

  const Graph& graph_;
  const Group& group_;
  const KernelConfig& config_;
  const Layout& layout_;
  const Workload& workload_;
  const Machine& machine_;
  double elements_ = 0;
  double tasks_ = 0;
  double overlap_ = 1;             // elements loaded for each one needed
  graph::PerAxis<double> task_{};  // the mean task's extents
};

}  // namespace headrace::kinds
