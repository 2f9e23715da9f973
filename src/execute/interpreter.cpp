#include "execute/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using graph::Extents;
using graph::FieldId;
using graph::kAxes;
using Bytes = std::vector<std::byte>;

/// Computes one frame. Fields are dense.
class Interpreter final : public detail::Site {
 public:
  Interpreter(const graph::Graph& graph, const Call& call)
      : graph_(graph), call_(call), fields_(graph.fields.size()) {}

  Bytes& field(FieldId id) { return fields_[id]; }
  std::size_t bytes_of(FieldId id) const {
    return graph::volume(call_.sizes.extents[id]) * graph_.fields[id].type->size;
  }

  void run(const std::vector<graph::Item>& body, std::int64_t step) {
    for (const graph::Item item : body) {
      if (item.stage != graph::kNone) {
        step_ = step;
        run_stage(graph_.stages[item.stage]);
      } else {
        run_loop(item.loop);
      }
    }
  }

  const void* element(int index, std::span<const std::int64_t> given) const override {
    const graph::Read& read = stage_->reads[index];
    Extents offsets{};
    std::ranges::copy_backward(given, offsets.end());
    check_declared(read, offsets, given);
    const Extents& extents = call_.sizes.extents[read.source];
    std::int64_t element = 0;
    for (int axis = 0; axis < kAxes; ++axis) {
      const auto place =
          graph::apply_edge(point_[axis] + offsets[axis], extents[axis], read.window[axis].edge);
      if (!place) return read.fill.data();
      element = element * extents[axis] + *place;
    }
    return &fields_[read.source][element * graph_.fields[read.source].type->size];
  }
  Bounds bounds(int read, int axis) const override {
    const graph::AxisWindow window = stage_->reads[read].window[inner_axis(axis)];
    return {window.low, window.high};
  }
  std::int64_t source_extent(int read, int axis) const override {
    return call_.sizes.extents[stage_->reads[read].source][inner_axis(axis)];
  }
  std::int64_t coordinate(int axis) const override { return point_[inner_axis(axis)]; }
  std::int64_t extent(int axis) const override {
    return call_.sizes.extents[stage_->result][inner_axis(axis)];
  }
  std::int64_t step() const override { return step_; }

 private:
  int rank() const { return graph_.fields[stage_->result].rank; }

  int inner_axis(int axis) const {
    if (axis < 0 || axis >= rank())
      fail("stage '{}' asks for axis {}, but has {}", stage_->name, axis, rank());
    return graph::first_axis(rank()) + axis;
  }

  void check_declared(const graph::Read& read, const Extents& offsets,
                      std::span<const std::int64_t> given) const {
    const auto refuse = [&](std::string_view why) {
      fail("stage '{}' reads {} at offset {}, {}", stage_->name, graph_.fields[read.source].label,
           graph::to_string(Shape(given)), why);
    };
    for (int axis = 0; axis < kAxes; ++axis) {
      const graph::AxisWindow window = read.window[axis];
      if (offsets[axis] >= window.low && offsets[axis] <= window.high) continue;
      refuse(fmt::format("outside its window of {} to {} on axis {}", window.low, window.high,
                         axis - graph::first_axis(rank())));
    }
    const auto is_this = [&](const auto& tap) { return std::ranges::equal(tap, offsets); };
    if (!read.taps.empty() && std::ranges::none_of(read.taps, is_this))
      refuse("which is not among its taps");
  }

  void run_stage(const graph::Stage& stage) {
    if (stage.functor_type == nullptr) {
      fields_[stage.result] = fields_[stage.reads[0].source];
      return;
    }
    stage_ = &stage;
    const Bytes& functor = stage.functor_param == graph::kNone
                               ? stage.functor
                               : call_.params[stage.functor_param]->bytes;
    const Extents& extents = call_.sizes.extents[stage.result];
    const std::size_t size = graph_.fields[stage.result].type->size;
    fields_[stage.result].resize(bytes_of(stage.result));
    for (std::int64_t element = 0; element < graph::volume(extents); ++element) {
      std::int64_t rest = element;
      for (int axis = kAxes - 1; axis >= 0; --axis) {
        point_[axis] = rest % extents[axis];
        rest /= extents[axis];
      }
      stage.interpret(functor.data(), *this, &fields_[stage.result][element * size]);
    }
  }

  void run_loop(graph::LoopId id) {
    const graph::Loop& loop = graph_.loops[id];
    for (const graph::Carry& carry : loop.carries) fields_[carry.current] = fields_[carry.initial];
    for (std::int64_t step = 0; step < call_.sizes.steps[id]; ++step) {
      run(loop.body, step);
      for (const graph::Carry& carry : loop.carries)
        fields_[carry.current].swap(fields_[carry.next]);
    }
    for (const graph::Carry& carry : loop.carries)
      fields_[carry.result].swap(fields_[carry.current]);
  }

  const graph::Graph& graph_;
  const Call& call_;
  std::vector<Bytes> fields_;
  const graph::Stage* stage_ = nullptr;
  Extents point_{};
  std::int64_t step_ = 0;
};

std::vector<Bytes> interpret_frames(const graph::Graph& graph, const Call& call,
                                    const std::vector<Bytes>& inputs) {
  Interpreter interpreter(graph, call);
  std::vector<Bytes> outputs(graph.outputs.size());
  for (std::int64_t frame = 0; frame < call.sizes.frames; ++frame) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const FieldId field = graph.inputs[index].field;
      const std::size_t bytes = interpreter.bytes_of(field);
      const auto part = std::span(inputs[index])
                            .subspan(call.inputs[index].extents[0] > 1 ? frame * bytes : 0, bytes);
      interpreter.field(field).assign(part.begin(), part.end());
    }
    interpreter.run(graph.body, 0);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Bytes& result = interpreter.field(graph.outputs[index].field);
      outputs[index].insert(outputs[index].end(), result.begin(), result.end());
    }
  }
  return outputs;
}

}  // namespace

void interpret(const graph::Graph& graph, const Call& call, const device::Backend& backend,
               device::Queue& queue) try {
  const auto exchange = [&](const transfer::Array& array, std::byte* dense, bool writing) {
    const bool on_host = array.empty() || backend.locate(array.data) == device::Location::host;
    for_each_run(array, [&](std::byte* run, std::size_t bytes) {
      std::byte* to = writing ? run : dense;
      const std::byte* from = writing ? dense : run;
      if (on_host) {
        std::memcpy(to, from, bytes);
      } else {
        queue.copy(to, from, bytes);
      }
      dense += bytes;
    });
    queue.record()->wait();
  };

  queue.record()->wait();
  std::vector<Bytes> inputs;
  for (const transfer::Array& input : call.inputs)
    exchange(input, inputs.emplace_back(input.bytes()).data(), false);
  std::vector<Bytes> outputs = interpret_frames(graph, call, inputs);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    exchange(call.outputs[index], outputs[index].data(), true);
  }
} catch (const std::bad_alloc&) {
  fail<OutOfMemory>("checked mode keeps every stage's result on the host, and ran out of memory");
}

}  // namespace headrace::execute
