#include "execute/stray_reads.hpp"

#include <algorithm>
#include <cstdlib>

#include "codegen/kernels/stray.hpp"
#include "formula/faults.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

/// The first axis along which the offsets leave the window.
int axis_outside(const graph::Read& read, const graph::Extents& offsets) {
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    if (offsets[axis] < read.window[axis].low || offsets[axis] > read.window[axis].high)
      return axis;
  }
  return graph::kNone;
}

[[noreturn]] void refuse_offsets(const graph::Graph& graph, const graph::Stage& stage,
                                 const graph::Read& read, const graph::Extents& offsets,
                                 std::string_view or_beyond) {
  const graph::Field& source = graph.fields[read.source];
  const int axis = axis_outside(read, offsets);
  std::int64_t cells = 1;
  for (const auto& window : read.window) cells *= window.high - window.low + 1;
  fail("{} reads {} at offset {}{}, {}", graph.label_of(stage), source.label,
       read.taps.empty() && kernels::StrayReport::by_axis(cells)
           ? std::to_string(offsets[axis])
           : graph::to_string(graph::to_shape(offsets, source.rank)),
       or_beyond,
       axis == graph::kNone
           ? "which is not among its taps"
           : fmt::format("outside its window of {} to {} on axis {}", read.window[axis].low,
                         read.window[axis].high, axis - graph::first_axis(source.rank)));
}

}  // namespace

bool is_declared(const graph::Read& read, const graph::Extents& offsets) {
  const auto is_this = [&](const auto& tap) { return std::ranges::equal(tap, offsets); };
  return axis_outside(read, offsets) == graph::kNone &&
         (read.taps.empty() || std::ranges::any_of(read.taps, is_this));
}

void refuse_read(const graph::Graph& graph, const graph::Stage& stage, const graph::Read& read,
                 const graph::Extents& offsets) {
  refuse_offsets(graph, stage, read, offsets, "");
}

void refuse_axis(const graph::Graph& graph, const graph::Stage& stage, std::int64_t axis) {
  fail("{} asks for axis {}, which the field does not have", graph.label_of(stage), axis);
}

void refuse_fault(const graph::Graph& graph, const graph::Stage& stage, int fault,
                  const graph::Extents& place, std::string_view or_beyond) {
  if (fault == formula::number_of(formula::Fault::unmet_requirement, 0))
    fail("{}: {}", graph.label_of(stage), stage.refusal);
  fail("{}, at element {}{}: {}", graph.label_of(stage),
       graph::to_string(graph::to_shape(place, graph.fields[stage.domain].rank)), or_beyond,
       formula::describe_fault(fault));
}

void refuse_reported(const graph::Graph& graph, std::int64_t report) {
  using kernels::StrayReport;
  const graph::Stage& stage = graph.stages[StrayReport::stage(report)];
  const int number = StrayReport::read(report);
  if (number == StrayReport::kAxis) refuse_axis(graph, stage, StrayReport::offset(report, 1, 0));
  const int fault = number - StrayReport::kFirstFault;
  const int rank = graph.fields[fault >= 0 ? stage.domain : stage.reads[number].source].rank;
  graph::Extents offsets{};
  bool cut_short = false;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t offset = StrayReport::offset(report, rank, axis);
    offsets[graph::first_axis(rank) + axis] = offset;
    cut_short |= std::abs(offset) == StrayReport::farthest(rank);
  }
  const char* or_beyond = cut_short ? " or beyond" : "";
  if (fault >= 0) refuse_fault(graph, stage, fault, offsets, or_beyond);
  refuse_offsets(graph, stage, stage.reads[number], offsets, or_beyond);
}

}  // namespace headrace::execute
