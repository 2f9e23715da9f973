#include "formula/formula.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "formula/chains.hpp"
#include "formula/functions.hpp"
#include "formula/pairs.hpp"

namespace headrace::formula {
namespace {

std::vector<Id> find_members(const Graph& graph, const std::vector<Id>& roots) {
  const auto is_uniform = [&](Id id) { return graph[id].varies == Varies::by_run; };
  std::vector<Id> members = graph.needed_by(roots, is_uniform);
  std::erase_if(members, std::not_fn(is_uniform));
  // The widest come first, so none needs padding.
  std::ranges::sort(members, {}, [&](Id id) { return std::pair(-bytes_of(graph[id].type), id); });
  return members;
}

Layout lay_out_members(const Graph& graph, const std::vector<Id>& members) {
  if (members.empty()) return {};
  Layout layout{{}, 0, static_cast<std::size_t>(bytes_of(graph[members[0]].type))};
  for (const Id member : members)
    layout.offsets.push_back(
        std::exchange(layout.size, layout.size + bytes_of(graph[member].type)));
  layout.size = graph::round_up(layout.size, layout.alignment);
  return layout;
}

/// `Results` is a struct of the first and, as another struct, the rest.
Layout lay_out_results(const std::vector<Result>& results) {
  Layout rest{{}, 0, 1};
  for (const Result& result : results | std::views::reverse) {
    const detail::Type& first = type_of(result.type);
    const std::size_t start = graph::round_up(first.size, rest.alignment);
    for (std::size_t& offset : rest.offsets) offset += start;
    rest.offsets.insert(rest.offsets.begin(), 0);
    rest.alignment = std::max(rest.alignment, first.alignment);
    rest.size = graph::round_up(start + rest.size, rest.alignment);
  }
  return rest;
}

bool is_dear_division(const Graph& graph, const Node& node) {
  return (node.opcode == Opcode::divide || node.opcode == Opcode::modulo) &&
         (is_float(node.type) || graph[node.operands[1]].opcode != Opcode::constant);
}

/// A GPU takes the extreme of three integers in one instruction.
int fused_extremes(const Formula& formula) {
  int fused = 0;
  for (const Chain& chain : chains_of(formula)) {
    const Node& root = formula.graph[chain.root];
    if ((root.opcode == Opcode::minimum || root.opcode == Opcode::maximum) &&
        !is_float(root.type) && root.varies > Varies::by_run)
      fused += static_cast<int>(chain.leaves.size() - 1) / 2;
  }
  return fused;
}

Cost cost_of(const Formula& formula) {
  constexpr int kTokensOfStatement = 8;
  constexpr int kTokensOfFunctor = 32;
  const Graph& graph = formula.graph;
  Cost cost{.tokens = kTokensOfFunctor};
  double sums = 0;
  double products = 0;
  double reciprocals = 0;
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.varies <= Varies::by_run) continue;
    // The compiler soon drops a conversion between integers.
    if (node.opcode != Opcode::cast || is_float(node.type)) cost.tokens += kTokensOfStatement;
    if (node.reads()) cost.tokens += 2 * formula.sources[node.number].rank;
    cost.has_floats |= is_float(node.type);
    cost.has_doubles |= node.type == DType::float64;
    cost.instructions += instructions_of(graph, id);
    const bool is_root =
        node.opcode == Opcode::call && node.number == static_cast<int>(detail::Ufunc::sqrt);
    const bool divides = is_dear_division(graph, node) && node.type != DType::float32;
    reciprocals += is_reciprocal(graph, node) ? 1 : 0;
    cost.branches += is_root || divides ? 1 : 0;
    sums += node.opcode == Opcode::add || node.opcode == Opcode::subtract ? 1 : 0;
    products += node.opcode == Opcode::multiply ? 1 : 0;
  }
  if (cost.branches > 0) cost.branches += reciprocals;
  // Most products fuse with a sum.
  cost.instructions -= 0.75 * std::min(sums, products) + fused_extremes(formula);
  return cost;
}

}  // namespace

Formula::Formula(const Graph& from, std::vector<Source> read, std::vector<Result> given)
    : sources(std::move(read)), accesses(sources.size()) {
  const std::vector<Id> roots = graph.copy(from, roots_of(given));
  results = with_roots(std::move(given), roots);
  for (const Id id : graph.needed_by(roots)) {
    const Node& node = graph[id];
    if (node.opcode == Opcode::tap) accesses[node.number].taps.insert(node.offsets);
    if (node.gathers()) accesses[node.number].gathers = true;
    uses_index |= node.opcode == Opcode::index || node.opcode == Opcode::element_number ||
                  node.opcode == Opcode::require;
    uses_step |= node.opcode == Opcode::step;
  }
  members = find_members(graph, roots);
  member_layout = lay_out_members(graph, members);
  result_layout = lay_out_results(results);
  cost = cost_of(*this);
  takes_pairs = gains_from_pairs(*this);
}

double instructions_of(const Graph& graph, Id id) {
  constexpr double kDivision = 12;
  constexpr double kDivisionByConstant = 3;
  const Node& node = graph[id];
  if (node.varies <= Varies::by_run || node.inputs().empty()) return 0;
  const Node& first = graph[node.operands[0]];
  switch (node.opcode) {
    case Opcode::gather:
    case Opcode::negate:
      return 0;
    case Opcode::divide:
    case Opcode::modulo:
      return is_dear_division(graph, node) ? kDivision : kDivisionByConstant;
    case Opcode::call:
      return math_function(static_cast<detail::Ufunc>(node.number))->instructions;
    case Opcode::cast:
      // Neighbouring elements share the conversion of a tap, and one between integers is free.
      return first.opcode != Opcode::tap && (is_float(first.type) || is_float(node.type)) ? 1 : 0;
    default:
      return 1;
  }
}

std::vector<Id> roots_of(const std::vector<Result>& results) {
  std::vector<Id> roots;
  for (const Result& result : results)
    roots.insert(roots.end(), result.parts.begin(), result.parts.end());
  return roots;
}

std::vector<Result> with_roots(std::vector<Result> results, const std::vector<Id>& roots) {
  for (std::size_t index = 0; index < results.size(); ++index)
    results[index].parts = {roots[2 * index], roots[2 * index + 1]};
  return results;
}

bool is_reciprocal(const Graph& graph, const Node& node) {
  return node.opcode == Opcode::divide && node.type == DType::float32 &&
         graph[node.operands[0]].opcode == Opcode::constant;
}

bool contains(const Formula& formula, Opcode opcode) {
  for (Id id = 0; id < formula.graph.size(); ++id) {
    if (formula.graph[id].opcode == opcode) return true;
  }
  return false;
}

Formula rewritten(const Formula& formula, std::vector<Source> sources, const Replace& replace) {
  Graph graph;
  for (const graph::ExpressionPtr& variable : formula.graph.variables())
    graph.add_variable(variable);
  std::vector<Id> copies;
  for (Id id = 0; id < formula.graph.size(); ++id) {
    const Id stand_in = replace(graph, id, copies);
    copies.push_back(stand_in != kNoId ? stand_in : graph.add(formula.graph[id].with(copies)));
  }
  std::vector<Id> roots = roots_of(formula.results);
  for (Id& root : roots) root = root == kNoId ? kNoId : copies[root];
  return {graph, std::move(sources), with_roots(formula.results, roots)};
}

}  // namespace headrace::formula
