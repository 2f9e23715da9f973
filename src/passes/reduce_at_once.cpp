// A reduction is built as two folds for each axis. One of all axes becomes two in all: of cells of
// the field, and of their totals. The cells depend on the extents alone.
#include <algorithm>

#include "graph/limits.hpp"
#include "passes/passes.hpp"

namespace headrace::passes {
namespace {

using namespace graph;

/// The fold before `later`, if the two could be of one reduction.
StageId fold_before(const Graph& graph, const Stage& later) {
  const graph::Field& source = graph.fields[later.domain];
  if (source.stage == kNone || source.exported || source.readers.size() > 1) return kNone;
  const Stage& stage = graph.stages[source.stage];
  const bool is_alike = stage.op == Op::fold && stage.axis == kX && stage.scope == later.scope &&
                        same_type(*stage.functor_type, *later.functor_type) &&
                        stage.functor == later.functor;
  return is_alike ? source.stage : kNone;
}

/// Enough cells to fill a GPU, each in whole rounds of a block, and small enough for any chunk.
ExpressionPtr cell_length(FieldId field, int rank) {
  Size elements = 1;
  for (int axis = 0; axis < rank; ++axis)
    elements = elements * detail::extent_of({.index = field}, axis, rank);
  constexpr int kCells = 2048;
  constexpr int kRound = 512;
  return internals(min(max((elements + (kCells * kRound - 1)) / (kCells * kRound), 4), 8192) *
                   kRound);
}

}  // namespace

void reduce_at_once(Graph& graph) {
  for (StageId last = 0, count = static_cast<int>(graph.stages.size()); last < count; ++last) {
    const graph::Field& result = graph.result_of(last);
    if (graph.stages[last].op != Op::fold || result.rank > 0 ||
        (!result.exported && result.readers.empty()))
      continue;
    std::vector<StageId> gone;
    for (StageId id = last; (id = fold_before(graph, graph.stages[id])) != kNone;)
      gone.push_back(id);

    Stage cells = graph.stages[gone.back()];
    cells.axis = kNone;
    cells.shape.reset();
    cells.length = cell_length(cells.domain, graph.fields[cells.domain].rank);
    const StageId first =
        graph.add_stage(cells, {.label = graph.label_of(cells), .type = result.type, .rank = 1});
    Stage& totals = graph.stages[last];
    totals.axis = kNone;
    totals.length = internals(Size(kMaxElements));
    totals.domain = totals.reads[0].source = graph.stages[first].result;

    std::vector<Item>& body = graph.body_of(totals.scope);
    std::erase_if(body, [&](Item item) { return std::ranges::count(gone, item.stage) > 0; });
    body.push_back({.stage = first});
  }
}

}  // namespace headrace::passes
