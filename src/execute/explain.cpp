#include "execute/explain.hpp"

#include <fmt/core.h>

#include "execute/loop_walker.hpp"
#include "plan/kind.hpp"

namespace headrace::execute {
namespace {

std::string megabytes(double bytes) { return fmt::format("{:.3f} MB", bytes / 1e6); }

std::string axes_text(const graph::Extents& extents, int rank) {
  return graph::to_string(graph::to_shape(extents, rank));
}

std::string halo_text(const plan::Group& group) {
  std::string text;
  for (int axis = graph::first_axis(group.rank); axis < graph::kAxes; ++axis) {
    text += fmt::format("{}{}..{}", text.empty() ? "" : ", ", group.halo[axis].begin,
                        group.halo[axis].end - 1);
  }
  return "(" + text + ")";
}

std::string order_text(const graph::AxisOrder& order) {
  if (order.channels == 0) return {};
  return fmt::format("the last axis, of {}, is collapsed into the one before\n", order.channels);
}

std::string threads_text(const device::Kernel& kernel, int threads) {
  return fmt::format("  threads {}, registers {}, local memory {} bytes\n", threads,
                     kernel.registers(), kernel.local_bytes());
}

std::string part_text(const PreparedPart& part) {
  const TaskGraph& tasks = part.tasks;
  std::string text = fmt::format(
      "part {}: {}, scheduler {}, frames in flight {}, dependencies {}\n  tasks by group:",
      part.number, name_of(part.settings.model), name_of(part.settings.scheduler), tasks.slots,
      tasks.edges.size() / 2);
  for (const Member& member : tasks.members)
    text += fmt::format("{} {}: {}", &member == tasks.members.data() ? "" : ",", member.group + 1,
                        member.grid.size());
  return text + "\n";
}

}  // namespace

std::string explain(const Prepared& prepared, const graph::Sizes& sizes, const KernelSet& set,
                    const device::Backend& backend) {
  const graph::Graph& graph = prepared.graph();
  const auto& [variants, kernels] = set;
  std::string groups;
  std::string sources;
  double traffic = 0;
  for (int index = 0; index < std::ssize(prepared.schedule.groups); ++index) {
    const auto& [group, config, layout] = prepared.schedule.groups[index];
    const graph::Extents& extents = sizes.extents[group.domain];
    const plan::Cost cost = plan::estimate({graph, group, config, layout, backend.machine()},
                                           {extents, sizes.frames, sizes.extents});
    const TurnCount turns =
        count_turns(graph, prepared.schedule, sizes, graph.stages[group.stages[0]].scope);
    const double launches = prepared.schedule.is_rotated(index) ? 0
                            : group.steps > 1                   ? turns.fused
                                                                : turns.single;
    traffic += launches * (cost.bytes_read + cost.bytes_written);

    groups += fmt::format("group {}: {}\n  kind {}, fused steps {}, launches {}\n", index + 1,
                          plan::stage_names(graph, group.stages), name_of(config.kind), group.steps,
                          launches);
    groups += fmt::format("  domain {}, tile {}, halo {}, scratch {} bytes\n",
                          axes_text(extents, group.rank),
                          axes_text(task_extents(group, config, layout), group.rank),
                          halo_text(group), layout.scratch_bytes);
    const device::Kernel* kernel = kernels[index];
    if (kernel != nullptr && kernel->registers() > 0)
      groups += threads_text(*kernel, layout.threads);
    groups +=
        fmt::format("  modelled, a launch: reads {}, writes {}, {:.1f} us\n",
                    megabytes(cost.bytes_read), megabytes(cost.bytes_written), cost.seconds * 1e6);
    if (variants[index] == Variant::none) continue;
    if (const auto& pass = prepared.kernel_specs[index].point_pass) {
      groups += fmt::format("  a second launch takes the tiles {} about its points\n",
                            axes_text(pass->layout.tile, group.rank));
      const int number = prepared.point_kernel(index);
      if (kernels[number] != nullptr)
        groups += threads_text(*kernels[number], pass->layout.threads);
      sources += fmt::format("\n// ---- source of the points of group {}\n{}", index + 1,
                             prepared.source(number, Variant::general).text);
    }
    sources += fmt::format("\n// ---- source of group {}\n{}", index + 1,
                           prepared.source(index, variants[index]).text);
  }
  for (const std::vector<LaunchStep>& body : prepared.order.bodies) {
    for (const LaunchStep& step : body) {
      if (step.groups.size() < 2) continue;
      groups += step.strips   ? "one launch takes strips of lines through the groups"
                : step.is_led ? "one launch runs the groups"
                              : "one launch runs the small groups";
      for (const int group : step.groups) groups += fmt::format(" {}", group + 1);
      groups += "\n";
      if (step.strips) continue;
      const int chain = prepared.chain_of(step);
      if (const device::Kernel* kernel = kernels[prepared.chain_kernel(chain)])
        groups += threads_text(*kernel, prepared.chains[chain].threads);
    }
  }
  for (const auto& part : prepared.parts) {
    groups += part_text(*part);
    if (prepared.gpu_parts().empty()) continue;
    const int number = prepared.part_kernel(part->number - 1);
    const device::Kernel& kernel = *kernels[number];
    const auto image = part->image(kernel);
    groups += fmt::format("  blocks {}, pools {}, tables and state {}\n{}", image->blocks,
                          image->pools, megabytes(static_cast<double>(image->bytes.size())),
                          threads_text(kernel, part->tasks.threads));
    for (const Member& member : part->tasks.members) {
      if (image->exchanged[member.phase])
        groups += fmt::format("  the tiles of group {} stay in registers\n", member.group + 1);
    }
    sources += fmt::format("\n// ---- source of part {}\n{}", part->number,
                           prepared.source(number, variants[number]).text);
  }
  return fmt::format("device {} ({}), frames {}\nmodelled traffic {}, temporary memory {}\n{}{}{}",
                     backend.name(), backend.model(), sizes.frames, megabytes(traffic),
                     megabytes(static_cast<double>(prepared.memory.bytes)), order_text(graph.order),
                     groups, sources);
}

}  // namespace headrace::execute
