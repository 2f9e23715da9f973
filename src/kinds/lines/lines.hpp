// The kind of folds and scans.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

/// On a GPU, a block scans 32 neighbouring columns. In a round, each of so many warps takes so many
/// elements of each. That sets the order of operations.
inline constexpr int kColumnWarps = 16;
inline constexpr int kColumnRun = 8;

/// Whether blocks take a group's segments, if those have more than `kShortColumn` elements.
inline bool scans_columns(const Graph& graph, const Group& group) {
  const graph::Stage& stage = graph.stages[group.collector.stage];
  return stage.op == graph::Op::scan && stage.axis != kX &&
         graph.fields[stage.result].type->size <= 16;
}
inline constexpr int kShortColumn = 96;

const KernelKind& lines(plan::Target target);

void write_lines(emit::Function& f, const emit::Box& box, const emit::Worker& worker);

}  // namespace headrace::kinds
