#include "graph/sizes.hpp"

#include <algorithm>

#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace::graph {
namespace {

std::string shape_text(const Graph& graph, const Sizes& sizes, FieldId field) {
  return to_string(to_shape(sizes.extents[field], graph.fields[field].rank));
}

Extents explicit_extents(const Stage& stage, const std::vector<ExpressionPtr>& shape,
                         const Sizes& sizes) {
  const auto rank = static_cast<int>(shape.size());
  Extents extents = kUnitExtents;
  for (int axis = 0; axis < rank; ++axis) {
    const auto extent = evaluate(*shape[axis], sizes.extents, sizes.integers);
    if (!extent) {
      fail("stage '{}': the extent of axis {} overflows or divides by zero", stage.name, axis);
    }
    if (*extent < 0) fail("stage '{}': the extent of axis {} is {}", stage.name, axis, *extent);
    extents[first_axis(rank) + axis] = *extent;
  }
  return extents;
}

Extents agreed_extents(const Graph& graph, const Stage& stage, const Sizes& sizes) {
  const FieldId first = std::ranges::find_if(stage.reads, &Read::has_source)->source;
  for (const Read& read : stage.reads) {
    if (read.has_source() && sizes.extents[read.source] != sizes.extents[first]) {
      fail("stage '{}' reads {} of shape {} and {} of shape {}, which must agree", stage.name,
           graph.fields[first].label, shape_text(graph, sizes, first),
           graph.fields[read.source].label, shape_text(graph, sizes, read.source));
    }
  }
  return sizes.extents[first];
}

void require_bounded(const Graph& graph, const Sizes& sizes, FieldId field) {
  auto elements = static_cast<double>(std::max<std::int64_t>(sizes.frames, 1));
  for (const std::int64_t extent : sizes.extents[field]) {
    elements *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  if (elements > static_cast<double>(kMaxElements)) {
    fail("{} has shape {}; the limit is {} elements", graph.fields[field].label,
         shape_text(graph, sizes, field), kMaxElements);
  }
}

void require_readable(const Graph& graph, const Stage& stage, const Sizes& sizes) {
  if (volume(sizes.extents[stage.result]) == 0) return;
  for (const Read& read : stage.reads) {
    if (read.has_source() && volume(sizes.extents[read.source]) == 0) {
      fail("stage '{}' reads {}, which is empty", stage.name, graph.fields[read.source].label);
    }
  }
}

std::int64_t count_steps(const Graph& graph, const Loop& loop, const Sizes& sizes) {
  for (const Carry& carry : loop.carries) {
    if (carry.next != kNone && sizes.extents[carry.next] != sizes.extents[carry.initial]) {
      fail("iterate: {} has shape {}, but a step turns it into {} of shape {}",
           graph.fields[carry.initial].label, shape_text(graph, sizes, carry.initial),
           graph.fields[carry.next].label, shape_text(graph, sizes, carry.next));
    }
  }
  const std::string& subject = graph.fields[loop.carries[0].initial].label;
  const auto steps = evaluate(*loop.steps, sizes.extents, sizes.integers);
  if (!steps) fail("iterate over {}: the step count overflows or divides by zero", subject);
  if (*steps < 0) fail("iterate over {}: the step count is {}", subject, *steps);
  return *steps;
}

}  // namespace

void infer_sizes(const Graph& graph, Sizes& sizes) {
  for (FieldId id = 0; id < std::ssize(graph.fields); ++id) {
    const Field& field = graph.fields[id];
    if (field.initial != kNone) sizes.extents[id] = sizes.extents[field.initial];
    if (field.stage != kNone) {
      const Stage& stage = graph.stages[field.stage];
      sizes.extents[id] = stage.shape ? explicit_extents(stage, *stage.shape, sizes)
                                      : agreed_extents(graph, stage, sizes);
    }
    require_bounded(graph, sizes, id);
    if (field.stage != kNone) require_readable(graph, graph.stages[field.stage], sizes);
  }
  for (LoopId id = 0; id < std::ssize(graph.loops); ++id) {
    sizes.steps[id] = count_steps(graph, graph.loops[id], sizes);
  }
}

}  // namespace headrace::graph
