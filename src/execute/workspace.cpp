#include "execute/workspace.hpp"

#include <algorithm>
#include <utility>

#include "execute/chunks/out_of_core_run.hpp"
#include "execute/stray_reads.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;

bool has_aligned_lanes(const Array& array, int width) {
  const std::int64_t lane = width * array.element_bytes;
  auto bits = reinterpret_cast<std::intptr_t>(array.data);
  for (int axis = 0; axis < Array::kAxes - 1; ++axis) bits |= array.strides[axis];
  return array.strides.back() == array.element_bytes &&
         std::ranges::all_of(std::span(array.strides).subspan(1),
                             std::in_range<int, std::int64_t>) &&
         bits % std::min<std::int64_t>(lane & -lane, 16) == 0;
}

}  // namespace

Workspace::Workspace(const std::shared_ptr<const graph::Graph>& graph, device::Backend& backend,
                     std::optional<std::size_t> memory_limit, device::Timeline* timeline)
    : call(*graph),
      graph_(graph),
      backend_(backend),
      memory_limit_(memory_limit),
      engine_(backend, {.device_bytes = memory_limit}, timeline) {
  dispatcher_.fields.resize(graph->fields.size());
  dispatcher_.timeline = timeline;
}

void Workspace::locate_arrays() {
  bound_.clear();
  const auto add = [&](const graph::Port& port, const Array& array, bool is_output,
                       bool overwritten) {
    const device::Location location =
        array.empty() ? device::Location::device : backend_.locate(array.data);
    if (location == device::Location::other_device) {
      fail("{} '{}' is in the memory of another device than {}", is_output ? "output" : "input",
           port.name, backend_.name());
    }
    const bool on_host = location == device::Location::host;
    bound_.push_back({port.field, array, is_output, on_host, on_host || overwritten});
  };
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    add(graph_->inputs[index], call.inputs[index], false, call.overwritten[index]);
  }
  for (std::size_t index = 0; index < call.outputs.size(); ++index) {
    add(graph_->outputs[index], call.outputs[index], true, false);
  }
}

// Our own buffers align whenever the width does. Any of the caller's with the group's domain may
// reach it through a loop.
bool Workspace::lanes_align(const plan::Fused& fused, const Prepared& prepared) const {
  const int width = fused.config.width;
  const graph::FieldId domain = fused.group.domain;
  const graph::Extents& extents = prepared.sizes.extents[domain];
  std::size_t widest = 0;
  for (const plan::Port& port : fused.group.ports)
    widest = std::max(widest, graph_->fields[port.field].type->size);
  const std::int64_t slice =
      graph::round_up(extents[graph::kX], 16) * (fused.group.rank == 3 ? extents[graph::kY] : 1);
  return extents[graph::kX] % width == 0 && extents[graph::kY] % fused.config.rows == 0 &&
         std::in_range<int>(slice * static_cast<std::int64_t>(widest)) &&
         std::ranges::all_of(bound_, [&](const Bound& bound) {
           return bound.staged ||
                  graph_->fields[bound.field].domain != graph_->fields[domain].domain ||
                  has_aligned_lanes(bound.array, width);
         });
}

const std::vector<Variant>& Workspace::choose_variants(const Prepared& prepared) {
  variants_.assign(prepared.spec_count(), Variant::none);
  for (std::size_t index = 0; index < prepared.schedule.groups.size(); ++index) {
    const plan::Fused& fused = prepared.schedule.groups[index];
    const bool aligned = fused.kind().traits.has_lanes && lanes_align(fused, prepared);
    variants_[index] = aligned ? Variant::aligned : Variant::general;
  }
  for (const Bound& bound : bound_) {
    if (bound.staged && !bound.on_host)
      variants_[prepared.copy_spec(bound.field)] = Variant::general;
  }
  for (std::size_t loop = 0; loop < graph_->loops.size(); ++loop) {
    if (call.sizes.steps[loop] > 0 && graph_->loops[loop].flag == graph::kNone) continue;
    for (const graph::Carry& carry : graph_->loops[loop].carries) {
      variants_[prepared.copy_spec(carry.initial)] = Variant::general;
    }
  }
  prepared.add_joint_kernels(variants_);
  return variants_;
}

void Workspace::load_chunk_kernels(const Prepared& prepared, const OutOfCorePlan& out_of_core) {
  choose_variants(prepared);
  std::ranges::fill(std::span(variants_).subspan(out_of_core.cuts_slices.size()), Variant::none);
  for (std::size_t group = 0; group < out_of_core.cuts_slices.size(); ++group) {
    if (out_of_core.cuts_slices[group]) variants_[group] = Variant::general;
  }
  prepared.load_kernels(backend_, variants_, kernels());
}

// An out-of-core plan may stage its spills, and narrow parts of pinned arrays too.
void Workspace::reserve_staging() {
  const OutOfCorePlan* out_of_core = strategy_.out_of_core();
  std::int64_t bytes = out_of_core != nullptr ? out_of_core->spill_bytes : 0;
  for (const Bound& bound : bound_) {
    if (bound.on_host && (out_of_core != nullptr || engine_.link().may_stage(bound.array)))
      bytes += bound.array.bytes();
  }
  if (bytes > 0 && backend_.machine().target == plan::Target::gpu) engine_.link().reserve(bytes);
}

// The parts of the run before are gone before the block grows, and the block has made room before
// those of this run come.
void Workspace::reserve_device_memory(const Prepared& prepared) {
  const std::int64_t part_bytes = PartLauncher::bytes_for(prepared, kernels());
  engine_.reserve(0, part_bytes);
  dispatcher_.reserve(prepared, backend_, queue());
  memory_ = engine_.reserve(strategy_.bytes(), part_bytes);
}

void Workspace::reserve(const std::shared_ptr<const Prepared>& prepared) {
  strategy_.choose({*graph_, prepared, call.sizes, bound_, backend_, engine_, memory_limit_,
                    PartLauncher::bytes_for(*prepared, kernels())});
  if (const OutOfCorePlan* out_of_core = strategy_.out_of_core()) {
    load_chunk_kernels(prepared->kernel_by_kernel(), *out_of_core);
    reserve_device_memory(prepared->kernel_by_kernel());
  } else {
    reserve_device_memory(*prepared);
  }
  reserve_staging();
  may_stray_ = std::ranges::any_of(kernels(), [](const device::Kernel* kernel) {
    return kernel != nullptr && kernel->may_stray;
  });
  const auto has_flag = [](const graph::Loop& loop) { return loop.flag != graph::kNone; };
  if (!flag_ && std::ranges::any_of(graph_->loops, has_flag))
    flag_ = backend_.allocate(1, Memory::pinned);
}

std::shared_ptr<device::Event> Workspace::submit(const Prepared& prepared) {
  const bool reports = !graph_->flagged.empty() || may_stray_;
  const auto flagged =
      call.sizes.frames > 0 && reports ? error_flags_.take(graph_, backend_) : nullptr;
  if (flagged) flagged->clear(queue(), memory_);
  const OutOfCorePlan* out_of_core = strategy_.out_of_core();
  dispatcher_.begin(*graph_, out_of_core != nullptr ? prepared.kernel_by_kernel() : prepared, call,
                    backend_.machine(), queue(), static_cast<std::byte*>(flag_.get()),
                    flagged ? flagged->stray() : nullptr);
  if (out_of_core != nullptr) {
    run_out_of_core({*graph_, call.sizes, dispatcher_, engine_, memory_,
                     memory_ + strategy_.error_flag_bytes()},
                    *out_of_core, bound_);
  } else {
    run_frames(strategy_.frames(), call.sizes.frames, bound_, memory_, dispatcher_, engine_);
  }
  if (flagged) flagged->fetch(queue(), memory_);
  return dispatcher_.finish(flagged ? flagged : queue().record(), engine_.take_compute_end());
}

}  // namespace headrace::execute
