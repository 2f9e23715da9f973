#include "property/random_plan.hpp"

#include <optional>

#include <headrace/error.hpp>

namespace property {
namespace {

using headrace::graph::Graph;
using headrace::graph::kNone;
using headrace::graph::StageId;
using headrace::plan::Kind;
using headrace::plan::Machine;
using headrace::plan::Tactic;

// Keeps the kernels quick to compile.
constexpr std::int64_t kMostLiveWords = 160;

Tactic draw_tactic(Dice& dice, Kind kind, int rank, bool gpu) {
  Tactic tactic{.kind = kind};
  if (gpu && kind != Kind::tile) tactic.width = dice.among({1, 2, 4});
  if (gpu && rank >= (kind == Kind::march ? 3 : 2) && kind != Kind::direct)
    tactic.rows = dice.between(1, 3);
  if (kind == Kind::march) {
    tactic.depth = dice.among({1, 4, 7, 64});
    tactic.unroll = dice.between(1, 3);
    tactic.prefetch = dice.between(1, 2);
    tactic.warps = dice.between(1, 2);
    return tactic;
  }
  for (int axis = 1; axis < rank; ++axis) tactic.tile.push_back(dice.among({1, 2, 5, 8}));
  tactic.tile.push_back(std::int64_t{tactic.width} * dice.among({3, 8, 21, 40}));
  return tactic;
}

std::optional<Tactic> legal_tactic(Dice& dice, const Graph& graph, std::span<const StageId> stages,
                                   const Machine& machine, Kind kind) {
  for (int attempt = 0; attempt < 12; ++attempt) {
    Tactic tactic = draw_tactic(dice, kind, std::max(graph.result_of(stages[0]).rank, 1),
                                machine.target == headrace::plan::Target::gpu);
    tactic.steps = attempt < 4 ? dice.between(2, 3) : 1;
    try {
      if (make_fused(graph, stages, tactic, machine).layout.live_words <= kMostLiveWords)
        return tactic;
    } catch (const headrace::Error&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

headrace::plan::Plan random_plan(Dice& dice, const Graph& graph, const Machine& machine,
                                 Kind favourite) {
  headrace::plan::Plan plan{.target = machine.target};
  for (int scope = kNone; scope < std::ssize(graph.loops); ++scope) {
    const auto& body = graph.body_of(scope);
    for (std::size_t next = 0; next < body.size();) {
      std::vector<StageId> stages;
      for (std::size_t index = next; index < body.size() && body[index].stage != kNone; ++index) {
        stages.push_back(body[index].stage);
        if (dice.one_in(8)) break;
      }
      for (; !stages.empty(); stages.pop_back()) {
        auto tactic = legal_tactic(dice, graph, stages, machine, favourite);
        if (!tactic && stages.size() == 1)
          tactic = legal_tactic(dice, graph, stages, machine, Kind::direct);
        if (!tactic) continue;
        auto& group = plan.groups.emplace_back(headrace::plan::GroupPlan{{}, *tactic});
        for (const StageId stage : stages) group.stages.push_back(graph.stages[stage].name);
        break;
      }
      next += std::max<std::size_t>(stages.size(), 1);
    }
  }
  return plan;
}

}  // namespace property
