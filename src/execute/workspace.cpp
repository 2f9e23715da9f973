#include "execute/workspace.hpp"

#include <algorithm>
#include <utility>

#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;

std::int64_t staged_bytes(const Array& array) {
  return graph::round_up(array.bytes(), kBufferAlignment);
}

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
      shared_graph_(graph),
      graph_(*graph),
      backend_(backend),
      engine_(backend, {.device_bytes = memory_limit}) {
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
    add(graph_.inputs[index], call.inputs[index], false, call.overwritten[index]);
  }
  for (std::size_t index = 0; index < call.outputs.size(); ++index) {
    add(graph_.outputs[index], call.outputs[index], true, false);
  }
}

// Our own buffers align whenever the width does. Any of the caller's with the group's domain may
// reach it through a loop.
bool Workspace::lanes_align(const plan::Fused& fused, const Prepared& prepared) const {
  const int width = fused.tactic.width;
  const graph::FieldId domain = fused.group.domain;
  const graph::Extents& extents = prepared.sizes.extents[domain];
  std::size_t widest = 0;
  for (const plan::Port& port : fused.group.ports)
    widest = std::max(widest, graph_.fields[port.field].type->size);
  const std::int64_t slice =
      graph::round_up(extents[graph::kX], 16) * (fused.group.rank == 3 ? extents[graph::kY] : 1);
  return extents[graph::kX] % width == 0 && extents[graph::kY] % fused.tactic.rows == 0 &&
         std::in_range<int>(slice * static_cast<std::int64_t>(widest)) &&
         std::ranges::all_of(bound_, [&](const Bound& bound) {
           return bound.staged ||
                  graph_.fields[bound.field].domain != graph_.fields[domain].domain ||
                  has_aligned_lanes(bound.array, width);
         });
}

const std::vector<Variant>& Workspace::choose_variants(const Prepared& prepared) {
  variants_.assign(prepared.routines.size(), Variant::none);
  for (std::size_t index = 0; index < prepared.schedule.groups.size(); ++index) {
    const plan::Fused& fused = prepared.schedule.groups[index];
    const bool aligned = fused.tactic.kind == plan::Kind::march && lanes_align(fused, prepared);
    variants_[index] = aligned ? Variant::aligned : Variant::general;
  }
  for (const Bound& bound : bound_) {
    if (bound.staged && !bound.on_host)
      variants_[prepared.copy_routine(bound.field)] = Variant::general;
  }
  for (std::size_t loop = 0; loop < graph_.loops.size(); ++loop) {
    if (call.sizes.steps[loop] > 0 && graph_.loops[loop].flag == graph::kNone) continue;
    for (const graph::Carry& carry : graph_.loops[loop].carries) {
      variants_[prepared.copy_routine(carry.initial)] = Variant::general;
    }
  }
  prepared.add_joint_kernels(variants_);
  return variants_;
}

void Workspace::reserve(const Prepared& prepared) {
  std::int64_t bytes = prepared.memory.bytes;
  std::int64_t through_slots = 0;
  for (const Bound& bound : bound_) {
    if (bound.staged) bytes += staged_bytes(bound.array);
    if (bound.on_host && engine_.link().may_stage(bound.array))
      through_slots += bound.array.bytes();
  }
  const std::int64_t for_parts = PartLauncher::bytes_for(prepared, kernels());
  try {
    memory_ = engine_.reserve(bytes, for_parts);
    dispatcher_.reserve(prepared, backend_, queue());
  } catch (const OutOfMemory& error) {
    report_shortage(prepared, bytes + for_parts, error.what());
  }
  if (through_slots > 0) engine_.link().reserve(through_slots);
  const auto has_flag = [](const graph::Loop& loop) { return loop.flag != graph::kNone; };
  if (!flag_ && std::ranges::any_of(graph_.loops, has_flag))
    flag_ = backend_.allocate(1, Memory::pinned);
  // An event that the caller still holds keeps its values.
  const auto unheld =
      std::ranges::find(alarms_, 1, [](const auto& event) { return event.use_count(); });
  if (unheld != alarms_.end()) {
    std::iter_swap(unheld, alarms_.end() - 1);
  } else if (!graph_.alarmed.empty()) {
    alarms_.push_back(std::make_shared<AlarmedEvent>(shared_graph_, backend_));
  }
}

void Workspace::report_shortage(const Prepared& prepared, std::int64_t bytes,
                                std::string_view why) const {
  std::pair<std::int64_t, graph::FieldId> largest{0, 0};
  for (const Temporary& temporary : prepared.memory.temporaries) {
    largest = std::max(largest, {temporary.bytes, temporary.field});
  }
  for (const Bound& bound : bound_) {
    if (bound.staged) largest = std::max(largest, {bound.array.bytes(), bound.field});
  }
  fail<OutOfMemory>("the run needs {} bytes on {}, {} of them for {}, but {}", bytes,
                    backend_.name(), largest.first, graph_.fields[largest.second].label, why);
}

std::shared_ptr<device::Event> Workspace::submit(const Prepared& prepared) {
  std::vector<Array>& fields = dispatcher_.fields;
  const bool alarmed = !alarms_.empty() && call.sizes.frames > 0;
  if (alarmed) alarms_.back()->clear(queue(), memory_);
  dispatcher_.begin(graph_, prepared, call, backend_.machine(), queue(),
                    static_cast<std::byte*>(flag_.get()));
  for (const Temporary& temporary : prepared.memory.temporaries) {
    fields[temporary.field] = temporary.array;
    fields[temporary.field].data = memory_ + temporary.offset;
  }
  std::int64_t used = prepared.memory.bytes;
  for (const Bound& bound : bound_) {
    fields[bound.field] = bound.staged ? dense_like(bound.array, memory_ + used) : bound.array;
    if (bound.staged) used += staged_bytes(bound.array);
  }
  if (std::ranges::any_of(bound_, &Bound::on_host)) {
    engine_.run(*this, 1);
  } else {
    compute({}, queue());
  }
  if (!alarmed) return dispatcher_.finish(queue().record());
  alarms_.back()->fetch(queue(), memory_);
  return dispatcher_.finish(alarms_.back());
}

bool Workspace::upload(transfer::Turn turn, transfer::Transfer& copies) {
  if (turn.chunk > 0) return false;
  for (const Bound& bound : bound_) {
    if (bound.on_host && !bound.is_output) copies.add(dispatcher_.fields[bound.field], bound.array);
  }
  return true;
}

void Workspace::compute(transfer::Turn /*turn*/, device::Queue& /*queue*/) {
  for (const Bound& bound : bound_) {
    if (bound.staged && !bound.on_host)
      dispatcher_.copy(bound.field, bound.array, dispatcher_.fields[bound.field]);
  }
  dispatcher_.run_all();
}

void Workspace::download(transfer::Turn /*turn*/, transfer::Transfer& copies) {
  for (const Bound& bound : bound_) {
    if (bound.on_host && bound.is_output) copies.add(bound.array, dispatcher_.fields[bound.field]);
  }
}

}  // namespace headrace::execute
