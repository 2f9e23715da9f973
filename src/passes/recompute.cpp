// A cheap stage that is read both before and after a reduction would be stored, and loaded again.
// Its later reader gets a copy of its own instead, if that takes less traffic.
#include <algorithm>
#include <set>

#include "passes/flow.hpp"
#include "passes/passes.hpp"
#include "usercode/work.hpp"

namespace headrace::passes {
namespace {

using namespace graph;

/// Memory takes about as long to store an element and to load it.
constexpr double kMostRecomputedInstructions = 40;
constexpr std::int64_t kMostRecomputedTaps = 12;

bool is_cheap(const Graph& graph, StageId id) {
  const Stage& stage = graph.stages[id];
  const auto is_plain = [&](const graph::Read& read) {
    return read.plain() || !read.has_source() || graph.fields[read.source].rank == 0;
  };
  std::int64_t taps = 0;
  for (const graph::Read& read : stage.reads) taps += read.tap_count();
  const usercode::Work work = usercode::work_of(graph, stage);
  return stage.is_map() && stage.calls_functor() && stage.owner == kNone &&
         stage.error_flag == kNone && !stage.shape && !graph.result_of(id).exported &&
         graph.result_of(id).rank > 0 && taps <= kMostRecomputedTaps &&
         std::ranges::all_of(stage.reads, is_plain) && work.loops == 0 &&
         work.instructions <= kMostRecomputedInstructions;
}

/// Of an element: what `reader` would load besides its own sources. Those of `stage` that are only
/// computed on the way to it would have to be stored too.
std::size_t added_bytes(const Graph& graph, StageId stage, StageId reader) {
  const std::vector<FieldId> sources = graph.sources_of({.stage = stage});
  const std::vector<FieldId> loaded = graph.sources_of({.stage = reader});
  std::size_t bytes = 0;
  for (const FieldId source : std::set(sources.begin(), sources.end())) {
    const graph::Field& field = graph.fields[source];
    if (field.rank > 0 && std::ranges::count(loaded, source) == 0)
      bytes += field.type->size * (field.stage == kNone || field.exported ? 1 : 2);
  }
  return bytes;
}

/// The one reader behind a further barrier, if it takes each element once, and others come before.
StageId late_reader(const Graph& graph, const Flow& flow, StageId id) {
  const auto barriers = [&](StageId stage) {
    const int own = flow.depths[flow.producers.at(graph.stages[stage].result)].barriers;
    return graph.stages[stage].is_map() ? own : own - 1;
  };
  const Stage& stage = graph.stages[id];
  std::set<StageId> early;
  std::set<StageId> late;
  for (const Item reader : graph.result_of(id).readers) {
    if (reader.stage == kNone || graph.stages[reader.stage].scope != stage.scope ||
        graph.stages[reader.stage].observes())
      return kNone;
    (barriers(reader.stage) > barriers(id) ? late : early).insert(reader.stage);
  }
  if (early.empty() || late.size() != 1) return kNone;
  const Stage& reader = graph.stages[*late.begin()];
  const auto is_pointwise = [&](const graph::Read& read) {
    return read.source != stage.result || read.pointwise();
  };
  const bool suits = reader.op == Op::map && reader.owner == kNone && !reader.hands_on &&
                     graph.fields[reader.domain].domain == graph.domain_of(id).domain &&
                     std::ranges::all_of(reader.reads, is_pointwise);
  return suits ? *late.begin() : kNone;
}

}  // namespace

void recompute(Graph& graph) {
  for (LoopId scope = kNone; scope < std::ssize(graph.loops); ++scope) {
    const Flow flow(graph, scope);
    // Only pointwise stages may follow a scan in its group.
    const auto scans = [&](Item item) {
      return item.stage != kNone && graph.stages[item.stage].op == Op::scan;
    };
    if (std::ranges::any_of(flow.items, scans)) continue;
    std::map<StageId, StageId> readers;
    for (const auto [id, loop] : flow.items) {
      const StageId reader =
          id != kNone && is_cheap(graph, id) ? late_reader(graph, flow, id) : kNone;
      if (reader != kNone && added_bytes(graph, id, reader) < 2 * graph.result_of(id).type->size)
        readers[id] = reader;
    }
    for (const auto& [id, reader] : readers) {
      if (readers.contains(reader)) continue;
      Stage copy = graph.stages[id];
      copy.domain = kNone;
      copy.owner = graph.stages[reader].result;
      const graph::Field& field = graph.result_of(id);
      const StageId added =
          graph.add_stage(copy, {.label = field.label, .type = field.type, .rank = field.rank});
      graph.body_of(scope).push_back({.stage = added});
      for (graph::Read& read : graph.stages[reader].reads) {
        if (read.source == graph.stages[id].result) read.source = graph.stages[added].result;
      }
    }
  }
}

}  // namespace headrace::passes
