// Walks a launch order and submits it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "execute/call.hpp"
#include "execute/error_flags.hpp"
#include "execute/group_launch.hpp"
#include "execute/kernel_set.hpp"
#include "execute/loop_walker.hpp"
#include "execute/stop_flags.hpp"
#include "execute/tasks/part_launcher.hpp"
#include "execute/tracer.hpp"

namespace headrace::execute {

/// Its vectors keep their capacity from run to run.
class Dispatcher final : LoopWalker {
 public:
  /// By field: the caller sets the inputs, the outputs and the temporaries.
  std::vector<transfer::Array> fields;
  KernelSet kernel_set;
  /// Null unless runs are traced.
  device::Timeline* timeline = nullptr;
  /// For the snapshots that leave for the host.
  transfer::Engine* engine = nullptr;

  /// Takes the memory of the parts, of an `until`'s test and of the trace.
  void reserve(const Prepared& prepared, device::Backend& backend, device::Queue& queue);
  /// Whether a run with the kernels that are loaded needs a report.
  bool may_report(const Prepared& prepared) const;
  /// `launcher` leads to the queue.
  void begin(const Prepared& prepared, const Call& call, device::Queue& queue,
             device::Launcher& launcher, Report* report);
  /// For a run that only launches: it has no part, no `until` and no trace.
  void begin_launches(const Prepared& prepared, const Call& call, device::Launcher& launcher,
                      Report* report);
  /// What follows takes only the first `count` frames, and the arrays need hold no more.
  void take_frames(std::int64_t count) { frames_ = {0, count}; }
  void copy(graph::FieldId field, const transfer::Array& from, const transfer::Array& to) override;
  void run_all();
  /// Some of one group's work, after all earlier launches.
  void launch_portion(int group, Placement placement, const Portion& portion);
  /// Follows all of a run's work. If downloads have followed the last kernel, a trace needs the
  /// time at which that ended.
  void finish(std::optional<std::int64_t> kernels_ended);

 private:
  void run_steps(std::span<const LaunchStep> steps, std::int64_t step);
  void walk(graph::LoopId id, graph::Interval steps) override;
  void take_turn(graph::LoopId id, const Turn& turn) override;
  bool test(graph::LoopId id, std::int64_t step) override;
  void keep_snapshot(graph::LoopId watch, graph::FieldId field, std::int64_t number) override;
  /// Empties a watch's outbox. Later launches wait for that.
  void send_snapshot(graph::LoopId watch);

  /// Each frame stops at its own flag. Small ones go on together, under a mask.
  void walk_until(graph::LoopId id, graph::Interval steps);
  std::int64_t frames_together(graph::LoopId id) const;
  /// Whether the host has to see an `until`'s latest test before it goes on.
  bool is_due(graph::LoopId id) const;

  void place_group(int group, std::int64_t step);
  void launch_group(int group, std::int64_t step, std::span<const int> after);
  void launch_chain(const LaunchStep& chain, std::int64_t step);
  void launch_strips(const LaunchStep& sweeps, std::int64_t step);
  void launch_part(int number, const PartPortion& portion, std::span<const int> after);
  /// Of a kernel that runs the group last placed.
  void submit_placed(const KernelSpec& kernel_spec, const device::Kernel* kernel, std::int64_t step,
                     std::span<const int> after);
  /// The same, with the launch that clears its result or its point pass, if it has one.
  void submit_group(int group, std::int64_t step, std::span<const int> after);
  /// On a CPU, a trace gets its time under `name`.
  void submit_timed(const device::Launch& launch, std::span<const int> after,
                    const std::string& name, std::int64_t step);
  /// With nothing in `after`, the launch waits for those before the last barrier.
  void submit(device::Launch launch, std::span<const int> after);
  void barrier() {
    before_barrier_ = unawaited_;
    firsts_.clear();
  }

  const graph::Graph* graph_ = nullptr;
  const Prepared* prepared_ = nullptr;
  const Call* call_ = nullptr;
  const plan::Machine* machine_ = nullptr;
  device::Launcher* launcher_ = nullptr;
  /// Null if the run only launches.
  device::Queue* queue_ = nullptr;
  Report* report_ = nullptr;
  graph::Interval frames_;
  StopFlags::Staging staging_;
  /// Of the innermost `until`, with the launches before it began and before the host last looked.
  struct Until {
    StopFlags flags;
    const std::byte* outer_mask;
    std::int64_t began;
    std::int64_t looked;
  }* until_ = nullptr;
  /// By watch: where the snapshot in its outbox goes, once it is `taken`.
  struct Parcel {
    transfer::Array to;
    transfer::Array from;
    std::shared_ptr<device::Event> taken;
  };
  std::vector<Parcel> parcels_;
  // Launches by their number in the run.
  std::int64_t launched_ = 0;
  std::int64_t flushed_ = 0;
  /// They leave the cache as it is.
  std::int64_t point_passes_ = 0;
  std::vector<std::int64_t> unawaited_;
  std::vector<std::int64_t> before_barrier_;
  /// Those since the barrier that are the first of a group's two. The distances in `after` pass
  /// over them.
  std::vector<std::int64_t> firsts_;
  std::vector<int> distances_;
  GroupLaunch launch_;
  PartCall part_call_;
  PartLauncher parts_;
  std::vector<kernels::TaskState> cpu_states_;
  std::optional<Tracer> tracer_;
  std::vector<std::byte> arguments_;
};

}  // namespace headrace::execute
