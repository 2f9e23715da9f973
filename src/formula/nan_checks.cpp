#include "formula/nan_checks.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::formula {

bool is_unchecked_extreme(const Graph& graph, Id id) {
  const Node& node = graph[id];
  const auto may_be_nan = [&](Id operand) {
    return graph[operand].opcode != Opcode::constant || std::isnan(graph[operand].value.real());
  };
  return (node.opcode == Opcode::minimum || node.opcode == Opcode::maximum) &&
         is_float(node.type) && node.varies > Varies::by_run &&
         std::ranges::all_of(node.inputs(), may_be_nan);
}

std::map<Id, std::vector<Id>> nan_checks_of(const Formula& formula) {
  const Graph& graph = formula.graph;
  std::map<Id, std::vector<Id>> checks;
  const auto leaves_network = [&](Id id) {
    if (id != kNoId && is_unchecked_extreme(graph, id)) checks[id];
  };
  std::ranges::for_each(roots_of(formula.results), leaves_network);
  for (Id id = 0; id < graph.size(); ++id) {
    if (!is_unchecked_extreme(graph, id)) std::ranges::for_each(graph[id].inputs(), leaves_network);
  }
  const auto enters = [&](Id id) {
    return checks.contains(id) || !is_unchecked_extreme(graph, id);
  };
  for (auto& [id, values] : checks) {
    values = graph.needed_by(graph[id].inputs(), enters);
    std::erase_if(values, std::not_fn(enters));
  }
  return checks;
}

}  // namespace headrace::formula
