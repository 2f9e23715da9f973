#include "codegen/cpu_glue.hpp"

#include <fmt/format.h>

#include "plan/cpu_layout.hpp"

namespace headrace::codegen {
namespace {

/// The template arguments for the stages that `parent`, or else the group's nodes, find staged.
std::string staged_types(const graph::Graph& graph, const plan::Fused& fused, int parent) {
  const plan::Group& group = fused.group;
  std::string text;
  for (const plan::Staged& staged : fused.layout.staged) {
    if (staged.parent != parent) continue;
    const std::string reader = parent == graph::kNone
                                   ? fmt::format("TypeAt<{}, Fused::Nodes>::Stage", staged.node)
                                   : fmt::format("Inlined{}", parent);
    text +=
        fmt::format(",\n    Staged<Inlined{}, TypeAt<{}, {}::Reads>, {}, Integers<{}>, {}{}>",
                    staged.inlined, staged.read, reader, staged.slot, fmt::join(staged.frame, ", "),
                    plan::lane_width(graph, {&group.inlined[staged.inlined], 1}),
                    staged_types(graph, fused, staged.inlined));
  }
  return text;
}

}  // namespace

std::string cpu_runner_type(const graph::Graph& graph, const plan::Fused& fused) {
  const plan::Layout& layout = fused.layout;
  if (fused.tactic.kind == plan::Kind::direct) {
    return fmt::format("CpuDirect<Fused, Integers<{}>, {}{}>", fmt::join(layout.tile, ", "),
                       plan::lane_width(graph, fused.group.nodes),
                       staged_types(graph, fused, graph::kNone));
  }
  return fmt::format("CpuTile<Fused, Integers<{}>, Integers<{}>, Integers<{}>, Integers<{}>>",
                     fmt::join(layout.tile, ", "), fmt::join(layout.frame, ", "),
                     fmt::join(layout.slots, ", "), fmt::join(layout.rings, ", "));
}

}  // namespace headrace::codegen
