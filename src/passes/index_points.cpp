// A kernel finds the points of a record or an injection in a sorted table, which is made once,
// where the points are known.
#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/sizes.hpp"
#include "passes/passes.hpp"

namespace headrace::passes {
namespace {

using namespace graph;

FieldId add_hidden(Graph& graph, Stage stage, graph::Field result) {
  stage.is_hidden = true;
  const StageId id = graph.add_stage(std::move(stage), std::move(result));
  graph.body_of(graph.stages[id].scope).push_back({.stage = id});
  return graph.stages[id].result;
}

void add_table(Graph& graph, StageId id) {
  const Stage user = graph.stages[id];
  const graph::Field points = graph.fields[user.aux];
  const Size count = detail::extent_of({.index = user.aux}, 0, points.rank);
  graph.derivations.push_back({.compute = [=](const Sizes& sizes, auto, auto) {
    if (evaluate(*internals(count), sizes.extents, sizes.integers) > kMaxPoints)
      fail("{} has more than {} points", points.label, kMaxPoints / user.corners);
  }});
  const Size words = kTableHeadWords + kTableWordsOfPoint * count;
  const FieldId table = add_hidden(
      graph,
      {.name = user.name + ".index",
       .op = Op::index,
       .reads = {{.source = user.aux}},
       .shape = {{internals(Size(1)), internals(2 * words)}},
       .domain = user.aux,
       .scope = points.scope,
       .aux = user.aux,
       .error_flag = user.error_flag,
       .bounds = user.bounds,
       .corners = user.corners},
      {.label = graph.label_of(user), .type = &detail::type_of<std::int64_t>(), .rank = 2});
  graph.stages[id].aux = table;
  graph.stages[id].error_flag = kNone;
}

/// Only a map's kernel can record.
void record_from_copy(Graph& graph, StageId id) {
  const Stage record = graph.stages[id];
  const graph::Field source = graph.fields[record.domain];
  if (graph.stages[source.stage].is_map()) return;
  const FieldId copy = add_hidden(
      graph, {.name = record.name + ".copy", .reads = record.reads, .scope = record.scope},
      {.label = source.label, .type = source.type, .rank = source.rank});
  graph.stages[id].domain = graph.stages[id].reads[0].source = copy;
}

}  // namespace

void index_points(Graph& graph) {
  for (const StageId id : std::vector(graph.flagged)) {
    if (graph.stages[id].bounds == kNone) continue;
    add_table(graph, id);
    if (graph.stages[id].records()) record_from_copy(graph, id);
  }
}

}  // namespace headrace::passes
