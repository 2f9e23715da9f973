#include "execute/workspace.hpp"

#include <algorithm>
#include <utility>

#include "execute/chunks/out_of_core_run.hpp"

namespace headrace::execute {

Workspace::Workspace(const graph::Graph& graph, device::Backend& backend,
                     std::optional<std::size_t> memory_limit, device::Timeline* timeline)
    : call(graph),
      backend_(backend),
      memory_limit_(memory_limit),
      engine_(backend, {.device_bytes = memory_limit}, timeline) {
  call.stores.are_allowed = true;
  dispatcher_.fields.resize(graph.fields.size());
  dispatcher_.timeline = timeline;
  dispatcher_.engine = &engine_;
}

// An out-of-core plan may stage its spills, and narrow parts of pinned arrays too.
void Workspace::reserve_staging() {
  const OutOfCorePlan* out_of_core = strategy_.out_of_core();
  std::int64_t bytes = out_of_core != nullptr ? out_of_core->spill_bytes : 0;
  for (const Bound& bound : call.bound) {
    if (bound.on_host && (out_of_core != nullptr || engine_.link().may_stage(bound.array)))
      bytes += bound.array.bytes();
  }
  if (bytes > 0 && backend_.machine().target == plan::Target::gpu) engine_.link().reserve(bytes);
}

void Workspace::reserve(const std::shared_ptr<const Prepared>& prepared, Reports& reports) {
  KernelSet& set = kernel_set();
  std::int64_t part_bytes = PartLauncher::bytes_for(*prepared, set.kernels);
  strategy_.choose({prepared->graph(), prepared, call.sizes, call.bound, backend_, engine_,
                    memory_limit_, part_bytes, call.stores.windows()});
  const Prepared* taken = prepared.get();
  if (const OutOfCorePlan* out_of_core = strategy_.out_of_core()) {
    taken = &prepared->kernel_by_kernel();
    part_bytes = 0;
    set.choose_for_portions(*taken, call, [&](int group) {
      return out_of_core->cuts_slices[group] ? Variant::general : Variant::aligned;
    });
    set.load(*taken, backend_);
  }
  // The parts of the run before are gone before the block grows, and the block has made room before
  // those of this run come.
  engine_.reserve(0, part_bytes);
  dispatcher_.reserve(*taken, backend_, queue());
  memory_ = engine_.reserve(strategy_.bytes(), part_bytes);
  reserve_staging();
  report_ = dispatcher_.may_report(*taken) ? reports.take() : nullptr;
}

bool Workspace::only_launches(const Prepared& prepared) const {
  return prepared.plan.target == plan::Target::gpu && dispatcher_.timeline == nullptr &&
         prepared.parts.empty() && !has_until(prepared.graph()) &&
         std::ranges::none_of(call.bound, &Bound::on_host);
}

std::shared_ptr<device::Event> Workspace::submit(const std::shared_ptr<const Prepared>& prepared) {
  const auto run_whole_frames = [&](device::Launcher& launcher) {
    dispatcher_.begin(*prepared, call, queue(), launcher, report_.get());
    run_frames(strategy_.frames(), call.sizes.frames, call.bound, memory_, dispatcher_, engine_);
  };
  if (report_) report_->dismiss();  // in case this throws
  transfer::PagePool pages(strategy_.page_bytes());
  call.stores.open(pages, strategy_.host_bytes());
  if (const OutOfCorePlan* out_of_core = strategy_.out_of_core()) {
    const Prepared& taken = prepared->kernel_by_kernel();
    dispatcher_.begin(taken, call, queue(), queue(), report_.get());
    run_out_of_core({taken.graph(), taken.schedule, call.sizes, dispatcher_, engine_, memory_},
                    *out_of_core, call.bound, pages);
  } else if (!only_launches(*prepared)) {
    run_whole_frames(queue());
  } else if (!recording_.repeats(
                 prepared, call, kernel_set(),
                 {memory_, report_ ? report_->stray() : nullptr, strategy_.frames().frames},
                 queue())) {
    run_whole_frames(recording_);
  }
  std::shared_ptr<device::Event> done = queue().record();
  if (strategy_.out_of_core() == nullptr && only_launches(*prepared)) recording_.end();
  dispatcher_.finish(engine_.take_compute_end());
  if (!report_) return done;
  report_->ends_with(std::move(done), prepared->parts);
  return std::exchange(report_, {});
}

void Workspace::launch(const Prepared& prepared, const FrameCut& whole, device::Launcher& launcher,
                       void* scratch, Report& report) {
  dispatcher_.begin_launches(prepared, call, launcher, &report);
  run_frames(whole, call.sizes.frames, call.bound, static_cast<std::byte*>(scratch), dispatcher_,
             engine_);
}

void* Workspace::scratch_in(device::Capture& capture, std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  std::shared_ptr<void> memory = captured_.lock();
  if (!memory || captured_at_ != capture.place() || captured_bytes_ < bytes) {
    memory = backend_.allocate(bytes, Memory::device);
    capture.keep(memory);
    captured_ = memory;
    captured_at_ = capture.place();
    captured_bytes_ = bytes;
  }
  return memory.get();
}

}  // namespace headrace::execute
