// Reductions of fields of one shape, such as a mean and a variance, take one pass: their first
// folds become one, of a struct of totals. Each keeps its later folds, and its order of operations.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <tuple>

#include "graph/limits.hpp"
#include "passes/flow.hpp"
#include "passes/passes.hpp"

namespace headrace::passes {
namespace {

using namespace graph;

/// Kernels take wider totals, and floats of 16 bits, in another order.
constexpr std::size_t kMostTotalBytes = 16;
bool keeps_order(const Type& total) {
  return total.size >= 4 || std::strlen(total.mangled_name) == 1;
}

std::size_t place_after(const Type& first, const Type& rest) {
  return round_up(static_cast<std::int64_t>(first.size), static_cast<std::int64_t>(rest.alignment));
}

const Type& pair_of(std::string_view name, const Type& first, const Type& rest) {
  const auto alignment = static_cast<std::int64_t>(std::max(first.alignment, rest.alignment));
  return spelt_type(
      fmt::format("headrace::detail::{}<{}, {}>", name, type_name(first), type_name(rest)),
      round_up(static_cast<std::int64_t>(place_after(first, rest) + rest.size), alignment),
      alignment);
}

struct Siblings {
  /// In the order of their totals.
  std::vector<StageId> folds;
  /// The first that was found, with the operators of all.
  Stage merged;
  const Type* totals;

  bool take(const Graph& graph, StageId id) {
    const Stage& fold = graph.stages[id];
    const Type& wider = pair_of("Totals", *graph.result_of(id).type, *totals);
    const Type& operators = pair_of("Operators", *fold.functor_type, *merged.functor_type);
    if (wider.size > kMostTotalBytes || operators.size > kMaxFunctorBytes) return false;
    std::vector<std::byte> bytes = fold.functor;
    bytes.resize(operators.size);
    std::ranges::copy(merged.functor,
                      &bytes[place_after(*fold.functor_type, *merged.functor_type)]);
    merged.functor = std::move(bytes);
    merged.functor_type = &operators;
    totals = &wider;
    folds.insert(folds.begin(), id);
    return true;
  }
};

void merge(Graph& graph, Siblings siblings) {
  Stage& merged = siblings.merged;
  std::vector<Item>& body = graph.body_of(merged.scope);
  const graph::Field model = graph.fields[merged.result];
  const auto add = [&](Stage stage, const Type& type, int rank) {
    stage.scope = merged.scope;
    body.push_back(
        {.stage = graph.add_stage(stage, {.label = model.label, .type = &type, .rank = rank})});
    return graph.stages.back().result;
  };
  const auto helper = [&](const std::string& functor, std::vector<graph::Read> reads,
                          FieldId owner) {
    return Stage{.name = merged.name,
                 .functor_type = &spelt_type("headrace::detail::" + functor, 1, 1),
                 .functor = {std::byte{0}},
                 .reads = std::move(reads),
                 .owner = owner};
  };

  std::vector<graph::Read> reads;
  std::vector<std::string> types;
  for (const StageId id : siblings.folds) {
    reads.push_back(graph.stages[id].reads[0]);
    types.push_back(type_name(*graph.result_of(id).type));
    graph.merged[graph.stages[id].name] = merged.name;
    std::erase_if(body, [&](Item item) { return item.stage == id; });
  }
  const auto partials = static_cast<FieldId>(graph.fields.size()) + 1;
  merged.domain = merged.reads[0].source =
      add(helper(fmt::format("Pack<{}>", fmt::join(types, ", ")), reads, partials),
          *siblings.totals, graph.fields[merged.domain].rank);
  add(merged, *siblings.totals, model.rank);
  for (std::size_t index = 0; index < siblings.folds.size(); ++index) {
    const graph::Field& own = graph.result_of(siblings.folds[index]);
    const StageId next = own.readers[0].stage;
    const FieldId unpacked = add(
        helper(fmt::format("Unpack<{}>", index), {{.source = partials}}, graph.stages[next].result),
        *own.type, model.rank);
    graph.stages[next].domain = graph.stages[next].reads[0].source = unpacked;
  }
}

}  // namespace

void merge_reductions(Graph& graph) {
  for (LoopId scope = kNone; scope < std::ssize(graph.loops); ++scope) {
    const Flow flow(graph, scope);
    // Behind as many barriers, neither waits for the other.
    std::map<std::tuple<int, int, int>, std::vector<Siblings>> alike;
    for (std::size_t place = 0; place < flow.items.size(); ++place) {
      const StageId id = flow.items[place].stage;
      if (id == kNone) continue;
      const Stage& stage = graph.stages[id];
      const graph::Field& result = graph.result_of(id);
      const bool is_first =
          stage.op == Op::fold && !stage.skips && !graph.drops_axis(id) && result.rank > 0;
      if (!is_first || !keeps_order(*result.type)) continue;
      auto& sets = alike[{flow.depths[place].barriers, graph.domain_of(id).domain, stage.axis}];
      if (std::ranges::none_of(sets, [&](Siblings& set) { return set.take(graph, id); }))
        sets.push_back({{id}, stage, result.type});
    }
    for (const Siblings& set : alike | std::views::values | std::views::join) {
      if (set.folds.size() > 1) merge(graph, set);
    }
  }
}

}  // namespace headrace::passes
