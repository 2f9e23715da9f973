#include "plan/fusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "graph/fail.hpp"

namespace headrace::plan {
namespace {

using graph::FieldId;
using graph::Graph;
using graph::StageId;

constexpr int kMaxTiling = 4;
/// Of one finer stage, for each element of the domain.
constexpr std::int64_t kMaxPatch = 256;

bool is_member(std::span<const StageId> stages, StageId stage) {
  return std::ranges::find(stages, stage) != stages.end();
}

/// Whether a stage of the group's own domain can take this read from a node.
bool from_node(const Graph& graph, StageId stage, const graph::Read& read, Form form) {
  return read.plain() && read.carry == kNone &&
         graph.fields[read.source].domain == graph.domain_of(stage).domain &&
         (form == Form::unrolled || form == Form::rolled || read.pointwise());
}

bool escapes(const Graph& graph, std::span<const StageId> stages, FieldId field) {
  return graph.fields[field].exported ||
         std::ranges::any_of(graph.fields[field].readers, [&](graph::Item reader) {
           if (reader.stage == kNone) return true;
           const graph::Stage& stage = graph.stages[reader.stage];
           return stage.aux == field || (!stage.records() && !is_member(stages, reader.stage));
         });
}

/// Whether a member follows from the step and from what lies outside its loop, so that it can be
/// inlined in any step.
bool is_free_of_carries(const Graph& graph, std::span<const StageId> stages, StageId id) {
  return is_member(stages, id) &&
         std::ranges::all_of(graph.sources_of({.stage = id}), [&](FieldId source) {
           return graph.fields[source].scope != graph.stages[id].scope ||
                  is_free_of_carries(graph, stages, graph.fields[source].stage);
         });
}

/// The patch of a stage that belongs to one element of the group's domain, if a chain of tiling
/// reads leads to it from there.
std::optional<graph::Extents> patch_of(const Graph& graph, std::span<const StageId> stages,
                                       StageId stage) {
  std::map<StageId, graph::Extents> patches;
  for (const StageId id : std::views::reverse(stages)) {
    if (graph.domain_of(id).domain == graph.domain_of(stages.back()).domain) {
      // Unless it is stored, it may be only inlined, and so not be computed at its own place.
      if (escapes(graph, stages, graph.stages[id].result)) patches[id] = graph::kUnitExtents;
    }
    if (!patches.contains(id)) continue;
    for (const graph::Read& read : graph.stages[id].reads) {
      std::optional<graph::Extents> patch = tiling_of(graph, id, read);
      if (!patch) continue;
      for (int axis = 0; axis < kAxes; ++axis) (*patch)[axis] *= patches[id][axis];
      if (graph::volume(*patch) <= kMaxPatch)
        patches.try_emplace(graph.fields[read.source].stage, *patch);
    }
  }
  return patches.contains(stage) ? std::optional(patches[stage]) : std::nullopt;
}

class Fuser {
 public:
  Fuser(const Graph& graph, std::span<const StageId> stages, int steps, Form form)
      : graph_(graph), last_(closing_stage(graph, stages)), form_(form) {
    const graph::FieldId first = last_.domain;
    group_ = {.stages = {stages.begin(), stages.end()},
              .steps = steps,
              .rank = std::max(graph.fields[first].rank, 1),
              .domain = first};
  }

  Group build() {
    for (int step = 0; step < group_.steps; ++step) {
      if (step > 0) carry_over();
      for (const StageId stage : group_.stages) {
        if (!follows_scan(stage) &&
            graph_.domain_of(stage).domain == graph_.fields[group_.domain].domain)
          add_call(stage, step);
      }
    }
    add_stores();
    if (!last_.is_map()) add_collector();
    keep_used_nodes();
    spread_halos();
    align_results();
    if (closing() != group_.stages.back()) add_epilogue();
    add_marks();
    return std::move(group_);
  }

 private:
  StageId closing() const { return graph_.fields[last_.result].stage; }
  bool follows_scan(StageId stage) const { return stage > closing(); }
  bool is_recorded(const Node& node) const {
    return !graph_.records_of(graph_.stages[node.stage].result).empty();
  }

  void add_marks() {
    group_.mark_ports = static_cast<int>(group_.ports.size());
    for (Node& node : group_.nodes) {
      if (node.is_load()) continue;
      const graph::Stage& stage = graph_.stages[node.stage];
      if (stage.injects()) {
        const int table = port_of(stage.aux, Role::read);
        node.marks.push_back({node.stage, table, operand_for(stage.reads[1].source)});
      }
      for (const StageId id : graph_.records_of(stage.result)) {
        const graph::Stage& record = graph_.stages[id];
        node.marks.push_back(
            {id, port_of(record.aux, Role::read), {.port = port_of(record.result, Role::traced)}});
      }
    }
  }

  void add_epilogue() {
    std::swap(group_.nodes, group_.epilogue);
    group_.nodes = {{.type = graph_.fields[last_.result].type, .stage = closing()}};
    node_of_ = {{last_.result, 0}};
    for (const StageId stage : group_.stages) {
      if (!follows_scan(stage)) continue;
      add_call(stage, 0);
      if (const FieldId result = graph_.stages[stage].result;
          escapes(graph_, group_.stages, result))
        group_.nodes.back().port = port_of(result, Role::written);
    }
    std::swap(group_.nodes, group_.epilogue);
  }

  void carry_over() {
    for (const graph::Carry& carry : graph_.loops[last_.scope].carries) {
      node_of_[carry.current] = node_of_[carry.next];
    }
  }

  void add_stores() {
    for (const StageId stage : group_.stages) {
      const FieldId result = graph_.stages[stage].result;
      if (follows_scan(stage) || !graph_.stages[stage].is_map() ||
          !escapes(graph_, group_.stages, result))
        continue;
      const int port = port_of(result, Role::written);
      if (is_finer(result)) {
        group_.finer.push_back(
            {inlined_for(stage), port, patch_of(graph_, group_.stages, stage).value()});
      } else {
        group_.nodes[node_of_[result]].port = port;
      }
    }
  }

  bool is_finer(FieldId field) const {
    return graph_.fields[field].domain != graph_.fields[group_.domain].domain &&
           form_ == Form::patches && escapes(graph_, group_.stages, field);
  }

  void add_collector() {
    Collector& collector = group_.collector;
    collector.stage = closing();
    const bool is_stored =
        closing() == group_.stages.back() || escapes(graph_, group_.stages, last_.result);
    collector.result = port_of(last_.result, is_stored ? Role::written : Role::extents);
    if (last_.aux != kNone) collector.aux = port_of(last_.aux, Role::read);
    if (last_.error_flag != kNone)
      collector.error_flag = port_of(last_.error_flag, Role::error_flag);
    if (last_.bounds != kNone) collector.bounds = port_of(last_.bounds, Role::extents);
  }

  void add_call(StageId id, int step) {
    Node node = make_call(id, false);
    node.step = step;
    node_of_[graph_.stages[id].result] = static_cast<int>(group_.nodes.size());
    group_.nodes.push_back(std::move(node));
  }

  Node make_call(StageId id, bool inlined) {
    const graph::Stage& stage = graph_.stages[id];
    // What a collector takes has the type of the field that it runs over.
    Node node{.type = graph_.domain_of(id).type, .stage = id};
    for (const graph::Read& read : stage.reads) {
      if (!read.has_source()) {
        node.operands.emplace_back();
      } else if (!inlined && from_node(graph_, id, read, form_)) {
        node.operands.push_back({.node = node_for(read.source)});
      } else {
        node.operands.push_back(operand_for(read.source));
      }
      if (stage.injects()) break;
    }
    return node;
  }

  /// Of a field that is in no node.
  Operand operand_for(FieldId field) {
    const StageId source = graph_.fields[field].stage;
    if (!is_member(group_.stages, source)) return {.port = port_of(field, Role::read)};
    return {.port = port_of(field, is_finer(field) ? Role::written : Role::extents),
            .inlined = inlined_for(source)};
  }

  int inlined_for(StageId id) {
    const auto found = std::ranges::find(group_.inlined, id, &Node::stage);
    if (found != group_.inlined.end()) return static_cast<int>(found - group_.inlined.begin());
    Node node = make_call(id, true);
    group_.inlined.push_back(std::move(node));
    return static_cast<int>(group_.inlined.size()) - 1;
  }

  int node_for(FieldId field) {
    const auto [entry, is_new] = node_of_.try_emplace(field, group_.nodes.size());
    if (is_new)
      group_.nodes.push_back(
          {.type = graph_.fields[field].type, .port = port_of(field, Role::read)});
    return entry->second;
  }

  int port_of(FieldId field, Role role) {
    const auto found = std::ranges::find_if(
        group_.ports, [&](const Port& port) { return port.field == field && port.role == role; });
    const auto index = static_cast<int>(found - group_.ports.begin());
    if (found == group_.ports.end()) group_.ports.push_back({field, role});
    return index;
  }

  /// Drops what is only inlined, and early steps of a carry that no step reads, and moves the loads
  /// to the front.
  void keep_used_nodes() {
    std::vector<Node>& nodes = group_.nodes;
    std::vector<bool> used(nodes.size());
    used.back() = !last_.is_map();
    for (std::size_t index = nodes.size(); index-- > 0;) {
      if (!nodes[index].is_load() && (nodes[index].port != kNone || is_recorded(nodes[index])))
        used[index] = true;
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

  /// A functor's several results are all there wherever it is called.
  void align_results() {
    for (Node& node : group_.nodes) {
      if (picks_result(graph_, node)) node.need = group_.nodes[node.operands[0].node].need;
    }
  }

  const Graph& graph_;
  const graph::Stage& last_;
  Form form_;
  Group group_;
  std::map<FieldId, int> node_of_;
};

}  // namespace

bool Group::inlines() const {
  const auto inlines_any = [](const Node& node) {
    return std::ranges::any_of(node.operands, [](Operand each) { return each.inlined != kNone; });
  };
  return !finer.empty() || std::ranges::any_of(nodes, inlines_any);
}

std::optional<graph::Extents> tiling_of(const Graph& graph, StageId stage,
                                        const graph::Read& read) {
  const int rank = graph.domain_of(stage).rank;
  if (!read.has_source() || read.kind != graph::ReadKind::window || rank == 0 ||
      graph.fields[read.source].rank != rank)
    return std::nullopt;
  graph::Extents window = graph::kUnitExtents;
  for (int axis = graph::first_axis(rank); axis < kAxes; ++axis) {
    const auto [follows, variable, map] = read.map_of(axis);
    window[axis] = read.window[axis].high + 1;
    if (follows != axis || variable != kNone || map.offset != 0 || map.divisor != 1 ||
        read.window[axis].low != 0 || map.scale != window[axis] ||
        map.scale > (axis < kY ? 1 : kMaxTiling))
      return std::nullopt;
  }
  return window;
}

int inner_axis_of(const Graph& graph, const Group& group, const Node& node) {
  return node.is_load() ? graph.fields[group.ports[node.port].field].inner_axis : kX;
}

bool fills_words(const Graph& graph, const graph::Read& read) {
  if (read.kind != graph::ReadKind::window || !read.plain()) return false;
  const std::size_t size = graph.fields[read.source].type->size;
  const auto holds_anchor = [](graph::AxisWindow axis) {
    return axis.edge != Edge::wrap && axis.channels == 1 && axis.low <= 0 && axis.high >= 0;
  };
  // Within a plane, each further path of a large functor costs more to compile than it gains.
  constexpr int kFewTaps = 25;
  const bool pays = read.window[kZ].low != read.window[kZ].high ||
                    (!read.pointwise() && read.tap_count() <= kFewTaps);
  return (size == 4 || size == 8) && pays && !graph::turns_back(read.window[kX].edge) &&
         std::ranges::all_of(read.window, holds_anchor);
}

const graph::Stage& closing_stage(const Graph& graph, std::span<const StageId> stages) {
  const auto scan = std::ranges::find_if(stages, [&](StageId id) {
    return graph.stages[id].keeps_extents() && !graph.stages[id].is_map();
  });
  return graph.stages[scan != stages.end() ? *scan : stages.back()];
}

std::string fusion_obstacle(const Graph& graph, std::span<const StageId> stages, int steps,
                            Form form) {
  const graph::Stage& last = closing_stage(graph, stages);
  const StageId closing = graph.fields[last.result].stage;
  const std::string& last_label = graph.fields[last.result].label;
  const auto computes = [&](graph::Item item) {
    return item.loop != kNone || !graph.stages[item.stage].observes();
  };
  if (steps > 1 &&
      (last.scope == kNone || graph.is_watch(last.scope) || !last.is_map() ||
       std::ranges::count_if(graph.body_of(last.scope), computes) != std::ssize(stages))) {
    return "steps are fused only in a group of maps that is the whole body of an iterate";
  }
  for (const StageId id : stages) {
    const graph::Stage& stage = graph.stages[id];
    const std::string& label = graph.result_of(id).label;
    if (stage.scope != last.scope)
      return fmt::format("{} and {} are not in the same iterate", label, last_label);
    const bool same_domain = graph.domain_of(id).domain == graph.fields[last.domain].domain;
    const auto takes_one_value = [&](const graph::Read& read) {
      if (!read.has_source()) return true;
      const StageId source = graph.fields[read.source].stage;
      return is_member(stages, source) ? source >= closing && from_node(graph, id, read, form)
                                       : read.tap_count() == 1;
    };
    if (id > closing &&
        !(stage.is_map() && same_domain && std::ranges::all_of(stage.reads, takes_one_value)))
      return fmt::format("only pointwise stages can follow {} in its group", last_label);
    if (!stage.is_map() && id != closing) return fmt::format("{} has to end its group", label);
    if (!same_domain && steps > 1 && !is_free_of_carries(graph, stages, id))
      return fmt::format("{} and {} may differ in shape", label, last_label);
    if (stage.is_map() && (!same_domain || last.skips) && escapes(graph, stages, stage.result) &&
        (form != Form::patches || !last.is_map() || !patch_of(graph, stages, id))) {
      return fmt::format("{} is needed outside the group, but {} does not visit its elements",
                         label, last_label);
    }
    for (const graph::Read& read : stage.reads) {
      if (steps > 1 && read.has_source() && !from_node(graph, id, read, form) &&
          graph.fields[read.source].scope == last.scope &&
          !is_free_of_carries(graph, stages, graph.fields[read.source].stage)) {
        return fmt::format("{} reads {} from memory, which holds no later step", label,
                           graph.fields[read.source].label);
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
  for (const graph::Carry& carry : graph.loops[graph.stages[stages[0]].scope].carries) {
    if (node_of(carry.current) < std::ssize(group.nodes))
      group.carries.emplace_back(node_of(carry.current), node_of(carry.next));
  }
  return group;
}

bool picks_result(const Graph& graph, const Node& node) {
  if (node.operands.size() != 1 || node.operands[0].node == kNone) return false;
  const graph::Stage& stage = graph.stages[node.stage];
  return stage.owner == stage.reads[0].source;
}

std::int64_t calls_per_element(const Graph& graph, const Group& group) {
  constexpr std::int64_t kSaturated = 1 << 20;
  std::vector<std::int64_t> inlined;
  const auto calls_of = [&](const Node& node) {
    std::int64_t calls = 1;
    for (std::size_t read = 0; read < node.operands.size(); ++read) {
      const int source = node.operands[read].inlined;
      if (source != kNone)
        calls += std::min(graph.stages[node.stage].reads[read].tap_count(), kSaturated) *
                 inlined[source];
    }
    return std::min(calls, kSaturated);
  };
  inlined.reserve(group.inlined.size());
  for (const Node& node : group.inlined) inlined.push_back(calls_of(node));
  std::int64_t total = 0;
  for (const Node& node : group.nodes) total += node.is_load() ? 0 : calls_of(node);
  return total;
}

std::vector<std::string> names_of(const Graph& graph, std::span<const StageId> stages) {
  std::vector<std::string> names;
  for (const StageId stage : stages) {
    if (graph.stages[stage].owner == kNone) names.push_back(graph.stages[stage].name);
  }
  return names;
}

std::string stage_names(const Graph& graph, std::span<const StageId> stages) {
  return fmt::format("'{}'", fmt::join(names_of(graph, stages), "', '"));
}

bool only_hands_on(const Graph& graph, const Group& group) {
  return group.steps == 1 &&
         std::ranges::all_of(group.stages, [&](StageId id) { return graph.stages[id].hands_on; });
}

}  // namespace headrace::plan
