#include "plan/point_pass.hpp"

namespace headrace::plan {
namespace {

/// Of the modelled time for a whole field, over the group's own. Such tiles are mostly halo.
constexpr double kMostSlowing = 10;
/// A launch lasts as long as one task. Taller columns take longer, and more threads spill.
constexpr int kMostRows = 8;
constexpr int kMostThreads = 512;

double seconds_for(const graph::Graph& graph, const Fused& fused, const Machine& machine) {
  const std::int64_t side = fused.group.rank == 2 ? 8192 : 384;
  graph::Extents extents = graph::kUnitExtents;
  std::fill(extents.begin() + graph::first_axis(fused.group.rank), extents.end(), side);
  const std::vector fields(graph.fields.size(), extents);
  return estimate(fused.on(graph, machine), {extents, 1, fields}).seconds;
}

}  // namespace

std::optional<Fused> point_pass_of(const graph::Graph& graph, const Fused& fused,
                                   const Machine& machine) {
  const Group& own = fused.group;
  if (!fused.kind().traits.has_lanes || own.mark_ports == std::ssize(own.ports))
    return std::nullopt;
  std::optional<Fused> best;
  double least = kMostSlowing * seconds_for(graph, fused, machine);
  for (const KernelKind* kind : kinds_for(closing_stage(graph, own.stages), machine.target)) {
    if (!kind->traits.finds_points) continue;
    Fused pass{fuse(graph, own.stages, own.steps, kind->traits.form), {}, {}};
    for (const KernelConfig& config :
         kind->candidates(pass.group, {.kind = kind->traits.name, .steps = own.steps})) {
      pass.config = config;
      pass.layout = lay_out(graph, pass.group, config, machine);
      if (!pass.layout.obstacle.empty() || config.rows > kMostRows ||
          pass.layout.threads > kMostThreads ||
          pass.layout.registers > most_registers(pass.layout.threads))
        continue;
      if (const double seconds = seconds_for(graph, pass, machine); seconds < least) {
        best = pass;
        least = seconds;
      }
    }
  }
  if (best) best->layout.points = Layout::Points::alone;
  return best;
}

}  // namespace headrace::plan
