#include "execute/kernel_set.hpp"

#include <algorithm>
#include <utility>

#include "execute/loop_walker.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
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

// Our own buffers align whenever the width does. Any of the caller's with the group's domain may
// reach it through a loop.
bool lanes_align(const plan::Fused& fused, const Prepared& prepared, const Call& call) {
  const graph::Graph& graph = prepared.graph();
  const int width = fused.config.width;
  const graph::FieldId domain = fused.group.domain;
  const graph::Extents& extents = prepared.sizes.extents[domain];
  std::size_t widest = 0;
  for (const plan::Port& port : std::span(fused.group.ports).first(fused.group.mark_ports))
    widest = std::max(widest, graph.fields[port.field].type->size);
  const std::int64_t slice =
      graph::round_up(extents[graph::kX], 16) * (fused.group.rank == 3 ? extents[graph::kY] : 1);
  return extents[graph::kX] % width == 0 && extents[graph::kY] % fused.config.rows == 0 &&
         std::in_range<int>(slice * static_cast<std::int64_t>(widest)) &&
         std::ranges::all_of(call.bound, [&](const Bound& bound) {
           return bound.staged || graph.fields[bound.field].domain != graph.fields[domain].domain ||
                  has_aligned_lanes(bound.array, width);
         });
}

bool is_packed(const Bound& bound, std::int64_t frames) {
  const Array& array = bound.array;
  if (bound.shared() && frames > 1) return false;
  const Array packed = dense_like(array, nullptr);
  for (int axis = 0; axis < Array::kAxes && !bound.staged; ++axis) {
    // The last stride tells whether rows are dense, even for one element.
    if (array.strides[axis] != packed.strides[axis] &&
        (array.extents[axis] > 1 || axis + 1 == Array::kAxes))
      return false;
  }
  return true;
}

bool is_uniform(int group, const Prepared& prepared, const Call& call) {
  const std::vector<graph::Extents>& extents = prepared.sizes.extents;
  const graph::Extents& own = extents[prepared.schedule.groups[group].group.domain];
  return prepared.plan.target == plan::Target::gpu &&
         !prepared.kernel_specs[group].arguments.alike().empty() &&
         std::ranges::all_of(call.bound, [&](const Bound& bound) {
           return extents[bound.field] != own || is_packed(bound, call.sizes.frames);
         });
}

void want_chain(int chain, const Prepared& prepared, const Call& call,
                std::vector<Variant>& variants) {
  const int lead = prepared.chains[chain].lead;
  variants[prepared.chain_kernel(chain)] =
      lead == kNone ? Variant::general : variant_of(lead, prepared, call);
}

void want_copies(const Prepared& prepared, const Call& call, std::vector<Variant>& variants) {
  for (const Bound& bound : call.bound) {
    if (bound.staged && !bound.on_host)
      variants[prepared.copy_spec(bound.field)] = Variant::general;
  }
  const graph::Graph& graph = prepared.graph();
  for (graph::LoopId loop = 0; loop < std::ssize(graph.loops); ++loop) {
    for (const graph::LoopId watch : graph.loops[loop].watches)
      variants[prepared.copy_spec(graph.watched_by(watch))] = Variant::general;
    const std::int64_t least_steps = graph.is_period(loop) ? 1 : call.sizes.steps[loop];
    if (least_steps >= prepared.schedule.loops[loop].steps_to_fill &&
        graph.loops[loop].flag == kNone && !graph.takes_any_steps)
      continue;
    for (const graph::Carry& carry : graph.loops[loop].carries)
      variants[prepared.copy_spec(carry.initial)] = Variant::general;
  }
}

}  // namespace

Variant variant_of(int group, const Prepared& prepared, const Call& call) {
  const plan::Fused& fused = prepared.schedule.groups[group];
  const bool has_lanes = fused.kind().traits.has_lanes;
  if (has_lanes && !lanes_align(fused, prepared, call)) return Variant::general;
  if (is_uniform(group, prepared, call)) return Variant::uniform;
  return has_lanes ? Variant::aligned : Variant::general;
}

void KernelSet::choose_all(const Prepared& prepared, const Call& call) {
  variants.assign(prepared.kernel_count(), Variant::none);
  for (int group = 0; group < std::ssize(prepared.kernel_specs); ++group)
    variants[group] = variant_of(group, prepared, call);
  for (int chain = 0; chain < std::ssize(prepared.chains); ++chain)
    want_chain(chain, prepared, call, variants);
  want_copies(prepared, call, variants);
  prepared.choose_parts(variants);
  prepared.choose_point_passes(variants);
}

void KernelSet::choose_ahead(const Prepared& prepared, const Call& call, bool ragged) {
  choose_all(prepared, call);
  for (int group = 0; group < std::ssize(prepared.kernel_specs); ++group) {
    if (prepared.schedule.is_rotated(group)) {
      variants[group] = Variant::none;
    } else if (prepared.schedule.groups[group].kind().traits.has_lanes) {
      variants[group] = ragged                              ? Variant::general
                        : is_uniform(group, prepared, call) ? Variant::uniform
                                                            : Variant::aligned;
    }
  }
}

void KernelSet::choose_launched(const Prepared& prepared, const Call& call) {
  variants.assign(prepared.kernel_count(), Variant::none);
  const auto want = [&](int group) { variants[group] = variant_of(group, prepared, call); };
  for (graph::LoopId scope = kNone; scope < std::ssize(prepared.graph().loops); ++scope) {
    const auto [fused, single] =
        count_turns(prepared.graph(), prepared.schedule, call.sizes, scope);
    const bool any_steps = scope != kNone && prepared.graph().takes_any_steps;
    if (fused > 0 || (any_steps && stride_of(prepared.schedule, scope) > 1))
      want(prepared.schedule.loops[scope].stride_group);
    if (single == 0 && !any_steps) continue;
    for (const LaunchStep& step : prepared.order.body_of(scope)) {
      if (step.is_chain()) {
        want_chain(prepared.chain_of(step), prepared, call, variants);
      } else {
        std::ranges::for_each(step.groups, want);
      }
    }
  }
  for (const auto& part : prepared.parts) {
    for (const Member& member : part->tasks.members) want(member.group);
  }
  want_copies(prepared, call, variants);
  prepared.choose_parts(variants);
  prepared.choose_point_passes(variants);
}

}  // namespace headrace::execute
