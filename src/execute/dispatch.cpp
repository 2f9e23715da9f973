#include "execute/dispatch.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using transfer::Array;

/// A long loop is submitted in batches of about this many launches, which replay one graph.
constexpr int kBatchLaunches = 128;

graph::Extents field_extents(const Array& array) {
  return {array.extents[1], array.extents[2], array.extents[3], array.extents[4]};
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

void Dispatcher::begin(const graph::Graph& graph, const Prepared& prepared, const Call& call,
                       device::Queue& queue) {
  graph_ = &graph;
  prepared_ = &prepared;
  call_ = &call;
  queue_ = &queue;
  unflushed_ = 0;
}

void Dispatcher::run_all() {
  spares_ = fields;
  run_body(prepared_->schedule.body, 0);
}

void Dispatcher::run_body(const std::vector<plan::Unit>& body, std::int64_t step) {
  for (const plan::Unit unit : body) {
    if (unit.group != kNone) {
      run_group(unit.group, step);
    } else {
      run_loop(unit.loop);
    }
  }
}

// Rounds write the result and a spare in turn, such that the last one writes the result.
void Dispatcher::run_loop(graph::LoopId id) {
  const std::vector<graph::Carry>& carries = graph_->loops[id].carries;
  const plan::LoopSchedule& loop = prepared_->schedule.loops[id];
  const std::int64_t steps = call_->sizes.steps[id];
  const int stride =
      loop.stride_group == kNone ? 1 : prepared_->schedule.groups[loop.stride_group].group.steps;

  for (const graph::Carry& carry : carries) {
    if (steps == 0) copy(carry.initial, fields[carry.initial], fields[carry.result]);
    fields[carry.next] = fields[carry.initial];
  }
  std::int64_t step = 0;
  for (std::int64_t rounds = steps / stride + steps % stride; rounds > 0; --rounds) {
    for (const graph::Carry& carry : carries) {
      fields[carry.current] = fields[carry.next];
      fields[carry.next] = rounds % 2 == 1 ? fields[carry.result] : spares_[carry.current];
    }
    if (stride > 1 && step + stride <= steps) {
      run_group(loop.stride_group, step);
      step += stride;
    } else {
      run_body(loop.body, step++);
    }
    if (unflushed_ >= kBatchLaunches && rounds % 2 == 1) {
      queue_->flush();
      unflushed_ = 0;
    }
  }
}

void Dispatcher::run_group(int group, std::int64_t step) {
  const Array* domain = nullptr;
  buffers_.clear();
  for (const plan::Port& port : prepared_->routines[group].fused.group.ports) {
    const Array& array = fields[port.field];
    buffers_.push_back(kernel_buffer(array, {}, field_extents(array)));
    if (port.written) domain = &array;
  }
  launch(group, *domain, step);
}

void Dispatcher::copy(graph::FieldId field, const Array& from, const Array& to) {
  buffers_.assign(
      {kernel_buffer(from, {}, field_extents(from)), kernel_buffer(to, {}, field_extents(to))});
  launch(prepared_->copy_routine(field), to, 0);
}

void Dispatcher::launch(int routine, const Array& domain, std::int64_t step) {
  if (domain.empty()) return;
  const auto& [graph, fused, layout] = prepared_->routines[routine];
  const graph::Extents extents = field_extents(domain);
  const kernels::Header header =
      codegen::make_header(fused, graph::whole_box(extents), {0, domain.extents[0]}, extents, step);
  arguments_.clear();
  layout.append(arguments_, header, buffers_, call_->params);
  queue_->launch({kernels[routine], codegen::count_blocks(fused, header), fused.layout.threads,
                  static_cast<std::size_t>(fused.layout.scratch_bytes), arguments_});
  ++unflushed_;
}

}  // namespace headrace::execute
