#include "plan/fusion.hpp"

#include <algorithm>
#include <map>

#include "graph/fail.hpp"

namespace headrace::plan {
namespace {

using graph::FieldId;
using graph::Graph;
using graph::StageId;

bool is_member(std::span<const StageId> stages, StageId stage) {
  return std::ranges::binary_search(stages, stage);
}

bool through_memory(const Graph& graph, const graph::Stage& stage, const graph::Read& read,
                    Form form) {
  return graph.fields[read.source].domain != graph.fields[stage.result].domain ||
         (form == Form::direct && !read.pointwise());
}

class Fuser {
 public:
  Fuser(const Graph& graph, std::span<const StageId> stages, int steps, Form form)
      : graph_(graph), form_(form) {
    const graph::FieldId first = graph.stages[stages[0]].result;
    group_ = {.stages = {stages.begin(), stages.end()},
              .steps = steps,
              .rank = std::max(graph.fields[first].rank, 1),
              .domain = first};
  }

  Group build() {
    for (int step = 0; step < group_.steps; ++step) {
      if (step > 0) carry_over();
      for (const StageId stage : group_.stages) add_call(stage, step);
    }
    for (const StageId stage : group_.stages) {
      const FieldId result = graph_.stages[stage].result;
      if (escapes(result)) group_.nodes[node_of_[result]].port = port_of(result, true);
    }
    keep_used_nodes();
    spread_halos();
    return std::move(group_);
  }

 private:
  void carry_over() {
    for (const graph::Carry& carry : graph_.loops[graph_.fields[group_.domain].scope].carries) {
      node_of_[carry.current] = node_of_[carry.next];
    }
  }

  void add_call(StageId id, int step) {
    const graph::Stage& stage = graph_.stages[id];
    Node node{.type = graph_.result_of(id).type, .stage = id, .step = step};
    for (const graph::Read& read : stage.reads) {
      if (!read.has_source()) {
        node.operands.emplace_back();
      } else if (through_memory(graph_, stage, read, form_)) {
        node.operands.push_back({.port = port_of(read.source, false)});
      } else {
        node.operands.push_back({.node = node_for(read.source)});
      }
    }
    node_of_[stage.result] = static_cast<int>(group_.nodes.size());
    group_.nodes.push_back(std::move(node));
  }

  int node_for(FieldId field) {
    const auto [entry, is_new] = node_of_.try_emplace(field, group_.nodes.size());
    if (is_new)
      group_.nodes.push_back({.type = graph_.fields[field].type, .port = port_of(field, false)});
    return entry->second;
  }

  int port_of(FieldId field, bool written) {
    const auto found = std::ranges::find(group_.ports, field, &Port::field);
    const auto index = static_cast<int>(found - group_.ports.begin());
    if (found == group_.ports.end()) group_.ports.push_back({field, written});
    return index;
  }

  bool escapes(FieldId field) const {
    return graph_.fields[field].exported ||
           std::ranges::any_of(graph_.fields[field].readers, [&](graph::Item reader) {
             return !is_member(group_.stages, reader.stage);
           });
  }

  /// Drops early steps of a carry that no step reads, and moves the loads to the front.
  void keep_used_nodes() {
    std::vector<Node>& nodes = group_.nodes;
    std::vector<bool> used(nodes.size());
    for (std::size_t index = nodes.size(); index-- > 0;) {
      if (!nodes[index].is_load() && nodes[index].port != kNone) used[index] = true;
      for (const Operand& operand : nodes[index].operands) {
        if (used[index] && operand.node != kNone) used[operand.node] = true;
      }
    }
    std::vector<Node> kept;
    std::vector<int> moved_to(nodes.size());
    for (const bool loads : {true, false}) {
      for (std::size_t index = 0; index < nodes.size(); ++index) {
        if (!used[index] || nodes[index].is_load() != loads) continue;
        moved_to[index] = static_cast<int>(kept.size());
        for (Operand& operand : kept.emplace_back(nodes[index]).operands) {
          if (operand.node != kNone) operand.node = moved_to[operand.node];
        }
      }
    }
    nodes = std::move(kept);
  }

  void spread_halos() {
    for (auto node = group_.nodes.rbegin(); node != group_.nodes.rend(); ++node) {
      for (std::size_t read = 0; read < node->operands.size(); ++read) {
        if (node->operands[read].node == kNone) continue;
        Halo& need = group_.nodes[node->operands[read].node].need;
        for (int axis = 0; axis < kAxes; ++axis) {
          const graph::AxisWindow window =
              reach(graph_.stages[node->stage].reads[read].window[axis]);
          need[axis] = hull(need[axis], footprint(node->need[axis], {}, window));
          group_.halo[axis] = hull(group_.halo[axis], need[axis]);
          if (window.edge == Edge::wrap && window.low != window.high) group_.periodic[axis] = true;
        }
      }
    }
  }

  const Graph& graph_;
  Form form_;
  Group group_;
  std::map<FieldId, int> node_of_;
};

}  // namespace

std::string fusion_obstacle(const Graph& graph, std::span<const StageId> stages, int steps,
                            Form form) {
  const graph::Field& first = graph.result_of(stages[0]);
  if (steps > 1 && (first.scope == kNone || graph.body_of(first.scope).size() != stages.size())) {
    return "steps are fused only in a group that is the whole body of an iterate";
  }
  for (const StageId id : stages) {
    const graph::Field& result = graph.result_of(id);
    if (result.scope != first.scope) {
      return fmt::format("{} and {} are not in the same iterate", first.label, result.label);
    }
    if (result.domain != first.domain) {
      return fmt::format("{} and {} may differ in shape", first.label, result.label);
    }
    for (const graph::Read& read : graph.stages[id].reads) {
      if (!read.has_source() || !through_memory(graph, graph.stages[id], read, form)) continue;
      const graph::Field& source = graph.fields[read.source];
      if (is_member(stages, source.stage) || (steps > 1 && source.scope == first.scope)) {
        return fmt::format("{} reads {} from memory, and the group computes it", result.label,
                           source.label);
      }
    }
  }
  return {};
}

Group fuse(const Graph& graph, std::span<const StageId> stages, int steps, Form form) {
  Group group = Fuser(graph, stages, steps, form).build();
  if (form != Form::rolled || steps == 1) return group;
  group.nodes = Fuser(graph, stages, 1, form).build().nodes;
  group.repeats = steps;
  const auto node_of = [&](FieldId field) {
    return static_cast<int>(std::ranges::find_if(group.nodes,
                                                 [&](const Node& node) {
                                                   return node.port != kNone &&
                                                          group.ports[node.port].field == field;
                                                 }) -
                            group.nodes.begin());
  };
  for (const graph::Carry& carry : graph.loops[graph.fields[group.domain].scope].carries) {
    if (node_of(carry.current) < std::ssize(group.nodes))
      group.carries.emplace_back(node_of(carry.current), node_of(carry.next));
  }
  return group;
}

graph::Box port_region(const Graph& graph, const Group& group, int port, const graph::Box& box,
                       std::span<const graph::Extents> extents) {
  if (group.ports[port].written) return box;
  graph::Box region{};
  for (int axis = 0; axis < kAxes; ++axis) {
    const graph::AxisWindow halo{static_cast<int>(group.halo[axis].begin),
                                 static_cast<int>(group.halo[axis].end) - 1,
                                 group.periodic[axis] ? Edge::wrap : Edge::clamp};
    const std::int64_t domain = extents[group.domain][axis];
    const std::int64_t extent = extents[group.ports[port].field][axis];
    const graph::Interval computed = source_region(box[axis], {}, halo, domain);
    const bool crosses_border = computed.begin < 0 || computed.end > domain;
    for (const Node& node : group.nodes) {
      if (node.port == port) region[axis] = hull(region[axis], computed);
      for (std::size_t read = 0; read < node.operands.size(); ++read) {
        if (node.operands[read].port != port) continue;
        const graph::AxisWindow window = graph.stages[node.stage].reads[read].window[axis];
        region[axis] =
            hull(region[axis], source_region(crosses_border ? graph::Interval{0, domain} : computed,
                                             {}, window, extent));
      }
    }
    if (region[axis].size() >= extent) region[axis] = {0, extent};
  }
  return region;
}

std::string stage_names(const Graph& graph, std::span<const StageId> stages) {
  std::string names;
  for (const StageId stage : stages) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", graph.stages[stage].name);
  }
  return names;
}

}  // namespace headrace::plan
