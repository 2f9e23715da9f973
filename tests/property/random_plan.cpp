#include "property/random_plan.hpp"

#include <optional>

#include <headrace/error.hpp>

#include "kinds/direct/direct.hpp"

namespace property {
namespace {

using headrace::graph::Graph;
using headrace::graph::kNone;
using headrace::graph::Op;
using headrace::graph::StageId;
using headrace::plan::KernelConfig;
using headrace::plan::Kind;
using headrace::plan::Machine;

// Keeps the kernels quick to compile.
constexpr std::int64_t kMostLiveWords = 160;
constexpr std::int64_t kMostCalls = 48;

KernelConfig draw_config(Dice& dice, Kind kind, Op op, int rank, bool gpu) {
  if (op != Op::map && op != Op::inject) {
    return {.kind = Kind::collective,
            .width = gpu && op == Op::histogram ? dice.among({1, 2, 4}) : 1};
  }
  KernelConfig config{.kind = kind};
  if (gpu && kind != Kind::tile) config.width = dice.among({1, 2, 4});
  if (gpu && rank >= (kind == Kind::march ? 3 : 2) && kind != Kind::direct)
    config.rows = dice.between(1, 3);
  if (kind == Kind::march || (gpu && kind == Kind::planes)) {
    config.depth = dice.among({1, 4, 7, 64});
    config.unroll = dice.between(1, 3);
    config.prefetch = dice.between(1, 2);
    config.warps = kind == Kind::planes ? dice.between(3, 9) : dice.between(1, 2);
    if (kind == Kind::march) config.strips = dice.among({1, 1, 2, 4});
    return config;
  }
  if (gpu && kind == Kind::direct) config.depth = dice.among({1, 3});
  if (!gpu && kind != Kind::direct && rank > (kind == Kind::tile ? 1 : 2))
    config.depth = dice.among({1, 3, 64});
  for (int axis = 1; axis < rank; ++axis) config.tile.push_back(dice.among({1, 2, 5, 8}));
  config.tile.push_back(std::int64_t{config.width} * dice.among({3, 8, 21, 40}));
  return config;
}

std::optional<KernelConfig> legal_config(Dice& dice, const Graph& graph,
                                         std::span<const StageId> named, const Machine& machine,
                                         Kind kind) {
  const std::vector<StageId> stages = graph.with_owned(named);
  const auto obstacle = [&](int steps) {
    // Collectives are of another kind, but have a direct group's form.
    const auto* found =
        find_kind(headrace::plan::closing_stage(graph, stages), kind, machine.target);
    return fusion_obstacle(graph, stages, steps,
                           found != nullptr ? found->traits.form : headrace::plan::Form::direct);
  };
  if (!obstacle(1).empty()) return std::nullopt;
  const bool fuses_steps = obstacle(2).empty();
  for (int attempt = fuses_steps ? 0 : 4; attempt < 7; ++attempt) {
    KernelConfig config = draw_config(dice, kind, headrace::plan::closing_stage(graph, stages).op,
                                      std::max(graph.domain_of(stages.back()).rank, 1),
                                      machine.target == headrace::plan::Target::gpu);
    config.steps = attempt < 4 ? dice.between(2, 3) : 1;
    try {
      const headrace::plan::Fused fused = make_fused(graph, stages, config, machine);
      if (fused.layout.live_words <= kMostLiveWords &&
          calls_per_element(graph, fused.group) * config.width * config.rows <= kMostCalls) {
        // Some curves fit, and some do not.
        if (fused.kind().traits.form == headrace::plan::Form::patches &&
            fused.group.mark_ports == std::ssize(fused.group.ports) &&
            !headrace::kinds::table_ports(graph, fused.group).empty())
          config.table = dice.among({1, 8, 8});
        return config;
      }
    } catch (const headrace::Error&) {
      continue;
    }
  }
  return std::nullopt;
}

/// The stages between loops that a plan names.
std::vector<std::vector<StageId>> runs_of_stages(const Graph& graph) {
  std::vector<std::vector<StageId>> runs;
  for (int scope = kNone; scope < std::ssize(graph.loops); ++scope) {
    runs.emplace_back();
    for (const headrace::graph::Item item : graph.body_of(scope)) {
      if (item.stage == kNone || graph.stages[item.stage].is_hidden) {
        runs.emplace_back();
      } else if (graph.stages[item.stage].is_named_in_plans()) {
        runs.back().push_back(item.stage);
      }
    }
  }
  return runs;
}

}  // namespace

headrace::plan::Plan random_plan(Dice& dice, const Graph& graph, const Machine& machine,
                                 Kind favourite) {
  headrace::plan::Plan plan{.target = machine.target};
  for (const std::vector<StageId>& run : runs_of_stages(graph)) {
    for (std::span<const StageId> rest = run; !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() && !dice.one_in(graph.stages[rest[count]].hands_on ? 2 : 8))
        ++count;
      std::optional<KernelConfig> config;
      while (!(config = legal_config(dice, graph, rest.first(count), machine, favourite)) &&
             count > 1)
        --count;
      if (!config) config = legal_config(dice, graph, rest.first(1), machine, Kind::direct);
      auto& group = plan.groups.emplace_back(headrace::plan::GroupPlan{{}, config.value()});
      for (const StageId stage : rest.first(count))
        group.stages.push_back(graph.stages[stage].name);
      rest = rest.subspan(count);
    }
  }
  return plan;
}

}  // namespace property
