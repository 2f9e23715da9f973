#include "execute/group_launch.hpp"

#include <algorithm>

#include "plan/candidates.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;

/// Gives a fold's result the axis back that it drops, with an extent of 1.
void restore_axis(kernels::Buffer& buffer, int axis) {
  for (int outer = 0; outer < axis; ++outer) {
    buffer.stride[outer] = buffer.stride[outer + 1];
    buffer.extent[outer] = buffer.extent[outer + 1];
    buffer.origin[outer] = buffer.origin[outer + 1];
  }
  buffer.origin[axis] = 0;
  buffer.extent[axis] = 1;
}

}  // namespace

kernels::Buffer kernel_buffer(const Array& array, const graph::Extents& origin,
                              const graph::Extents& extents) {
  kernels::Buffer buffer{reinterpret_cast<char*>(array.data), array.strides[0], {}, {}, {}};
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    buffer.stride[axis] = array.strides[axis + 1];
    buffer.origin[axis] = origin[axis];
    buffer.extent[axis] = extents[axis];
  }
  return buffer;
}

std::int64_t filling_depth(const plan::Fused& fused, const graph::Extents& extents,
                           std::int64_t frames, const plan::Machine& machine) {
  const auto& [group, tactic, layout] = fused;
  const int along = graph::first_axis(group.rank);
  const std::int64_t depth = depth_for_warps(resident_warps(tactic, layout, machine), group, tactic,
                                             layout, extents, frames);
  // A task shorter than its warm-up would gain little.
  return std::min<std::int64_t>(
      graph::round_up(std::max(depth, group.halo[along].size()), tactic.unroll), tactic.depth);
}

void GroupLaunch::place(const graph::Graph& graph, const plan::Fused& fused,
                        const graph::Sizes& sizes, Placement placement, const Portion& portion) {
  graph_ = &graph;
  fused_ = &fused;
  sizes_ = &sizes;
  const plan::Group& group = fused.group;
  buffers_.clear();
  for (const auto& [field, role] : group.ports) {
    const auto element = static_cast<std::int64_t>(graph.fields[field].type->size);
    const Array none{.strides = {0, 0, 0, 0, element}};
    const bool held = role != plan::Role::extents;
    buffers_.push_back(kernel_buffer(
        held ? placement.arrays[field] : none,
        held && !placement.origins.empty() ? placement.origins[field] : graph::Extents{},
        sizes.extents[field]));
  }
  if (const graph::StageId last = group.collector.stage;
      last != graph::kNone && graph.stages[last].op == graph::Op::fold &&
      graph.result_of(last).rank < graph.domain_of(last).rank) {
    restore_axis(buffers_[group.collector.result], graph.stages[last].axis);
  }
  header_ = codegen::make_header(graph, fused, buffers_, portion.box, portion.frames, sizes,
                                 portion.step);
  // A copy has only its two arrays, and cannot stray.
  if (std::ssize(placement.arrays) > graph.flags.back())
    header_.stray = reinterpret_cast<kernels::Index*>(placement.arrays[graph.flags.back()].data);
  if (portion.shares) {
    header_.first_share = portion.shares->begin;
    header_.shares = portion.shares->size();
  }
}

void GroupLaunch::fill_machine(const plan::Machine& machine) {
  if (fused_->tactic.kind != plan::Kind::march) return;
  const kernels::Box& box = header_.box;
  graph::Extents extents{};
  for (int axis = 0; axis < graph::kAxes; ++axis) extents[axis] = box.end[axis] - box.begin[axis];
  header_.depth = filling_depth(*fused_, extents, box.end_frame - box.first_frame, machine);
}

void GroupLaunch::even_out_waves(const device::Kernel& kernel, const plan::Machine& machine) {
  const graph::StageId last = fused_->group.collector.stage;
  const std::int64_t frames = header_.box.end_frame - header_.box.first_frame;
  const std::int64_t blocks = frames * header_.shares;
  if (last == graph::kNone || graph_->stages[last].op != graph::Op::histogram ||
      blocks <= machine.cores)
    return;
  const std::int64_t wave =
      std::int64_t{machine.cores} *
      kernel.resident_blocks(fused_->layout.threads, fused_->layout.scratch_bytes);
  if (wave == 0) return;
  // A share may at most double, so that its counts still fit in 32 bits.
  const std::int64_t shares = blocks / wave * wave / frames;
  if (2 * shares >= header_.shares) header_.depth = header_.shares = shares;
}

std::int64_t GroupLaunch::blocks(const plan::Machine& machine) const {
  return std::max<std::int64_t>(codegen::count_blocks(*graph_, *fused_, header_, machine), 1);
}

void GroupLaunch::append(std::vector<std::byte>& bytes, const codegen::ArgumentLayout& layout,
                         std::span<const detail::Value* const> params) const {
  layout.append(bytes, header_, buffers_, params, *sizes_);
}

}  // namespace headrace::execute
