#include "formula/selection.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include <headrace/selection.hpp>

#include "formula/trace.hpp"
#include "formula/ufuncs.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace formula {
namespace {

constexpr std::size_t kFewestLeaves = 9;
constexpr std::size_t kMostLeaves = 256;

bool is_extreme(const Node& node) {
  return node.opcode == Opcode::minimum || node.opcode == Opcode::maximum;
}

/// Reduced, ordered binary decision diagrams: equal functions of bits get equal numbers.
class Diagrams {
 public:
  static constexpr int kFalse = 0;
  static constexpr int kTrue = 1;

  /// After this, numbers mean nothing.
  bool gave_up() const { return steps_ > kMostSteps; }

  int decision(int variable, int low, int high) {
    if (low == high) return low;
    const auto [found, is_new] = numbers_.try_emplace(key(variable, low, high), decisions_.size());
    if (is_new) decisions_.push_back({variable, low, high});
    return found->second;
  }

  /// `a | b` or `a & b`.
  int combine(bool either, int a, int b) {
    if (a > b) std::swap(a, b);
    if (a == b || gave_up()) return a;
    if (a <= kTrue) return (a == kTrue) == either ? a : b;
    const std::uint64_t known = key(either ? 1 : 0, a, b);
    if (const auto found = combined_.find(known); found != combined_.end()) return found->second;
    ++steps_;
    const int variable = std::min(decisions_[a].variable, decisions_[b].variable);
    const auto branch = [&](int Decision::*side) {
      const auto of = [&](int x) {
        return decisions_[x].variable == variable ? decisions_[x].*side : x;
      };
      return combine(either, of(a), of(b));
    };
    const int low = branch(&Decision::low);
    return combined_[known] = decision(variable, low, branch(&Decision::high));
  }

  /// Entry k is true if k or more of the variables are.
  std::vector<int> thresholds(int variables) {
    std::vector<int> at_least(variables + 1, kFalse);
    at_least[0] = kTrue;
    for (int variable = variables - 1; variable >= 0; --variable) {
      for (int k = variables; k > 0; --k)
        at_least[k] = decision(variable, at_least[k], at_least[k - 1]);
    }
    return at_least;
  }

 private:
  static constexpr int kMostSteps = 1 << 20;

  struct Decision {
    int variable;
    int low;
    int high;
  };

  static std::uint64_t key(std::uint64_t first, std::uint64_t second, std::uint64_t third) {
    return first << 52U | second << 26U | third;
  }

  std::vector<Decision> decisions_{2};
  std::unordered_map<std::uint64_t, int> numbers_;
  std::unordered_map<std::uint64_t, int> combined_;
  int steps_ = 0;
};

/// A network that selects one rank among zeros and ones does so among any numbers.
std::optional<Selection> selection_at(const Graph& graph, Id root, Diagrams& diagrams) {
  const auto is_leaf = [&](Id id) { return !is_extreme(graph[id]); };
  const std::vector<Id> network = graph.needed_by({&root, 1}, is_leaf);
  Selection selection{root, {}, 0};
  std::ranges::copy_if(network, std::back_inserter(selection.leaves), is_leaf);
  const std::size_t count = selection.leaves.size();
  if (count < kFewestLeaves || count > kMostLeaves || network.size() < 3 * count)
    return std::nullopt;

  std::map<Id, int> functions;
  for (int variable = 0; const Id id : network) {
    const Node& node = graph[id];
    functions[id] =
        is_leaf(id) ? diagrams.decision(variable++, Diagrams::kFalse, Diagrams::kTrue)
                    : diagrams.combine(node.opcode == Opcode::maximum, functions[node.operands[0]],
                                       functions[node.operands[1]]);
  }
  const std::vector<int> at_least = diagrams.thresholds(static_cast<int>(count));
  selection.rank =
      static_cast<int>(at_least.end() - std::ranges::find(at_least, functions[root])) - 1;
  const bool is_inner = selection.rank > 0 && selection.rank + 1 < static_cast<int>(count);
  return is_inner && !diagrams.gave_up() ? std::optional(selection) : std::nullopt;
}

using Values = std::vector<Value>;

Values every_other(const Values& values, std::size_t first) {
  Values taken;
  for (std::size_t index = first; index < values.size(); index += 2) taken.push_back(values[index]);
  return taken;
}

/// Batcher's odd-even merge, for lists of any length.
Values merged(const Values& a, const Values& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  const auto in_order = [](Value x, Value y) {
    return Values{operation(Opcode::minimum, x, y), operation(Opcode::maximum, x, y)};
  };
  if (a.size() == 1 && b.size() == 1) return in_order(a[0], b[0]);
  const Values even = merged(every_other(a, 0), every_other(b, 0));
  const Values odd = merged(every_other(a, 1), every_other(b, 1));
  Values all{even[0]};
  for (std::size_t index = 0; all.size() < a.size() + b.size(); ++index) {
    const Values next = index + 1 >= even.size() ? Values{odd[index]}
                        : index >= odd.size()    ? Values{even[index + 1]}
                                                 : in_order(odd[index], even[index + 1]);
    all.insert(all.end(), next.begin(), next.end());
  }
  return all;
}

Values sorted(const Values& values) {
  if (values.size() < 2) return values;
  const auto middle = values.begin() + std::ssize(values) / 2;
  const Values first = sorted({values.begin(), middle});
  return merged(first, sorted({middle, values.end()}));
}

/// Drops from sorted lists what has too many values above it, or below it, to have the rank.
void trim(std::vector<Values>& lists, int& rank) {
  int total = 0;
  for (const Values& list : lists) total += static_cast<int>(list.size());
  for (Values& list : lists) {
    const auto size = static_cast<int>(list.size());
    const int first = std::max(rank - (total - size), 0);
    list = {list.begin() + first, list.begin() + std::min(size, rank + 1)};
    rank -= first;
    total -= size - static_cast<int>(list.size());
  }
}

/// The least, over all ways to take `rank + 1` values from the two lists' starts, of the greatest.
Value select_from_two(const Values& a, const Values& b, int rank) {
  std::optional<Value> least;
  for (int from_a = 0; from_a <= std::min<int>(rank + 1, a.size()); ++from_a) {
    const int from_b = rank + 1 - from_a;
    if (from_b > std::ssize(b)) continue;
    const Value greatest = from_a == 0   ? b[from_b - 1]
                           : from_b == 0 ? a[from_a - 1]
                                         : operation(Opcode::maximum, a[from_a - 1], b[from_b - 1]);
    least = least ? operation(Opcode::minimum, *least, greatest) : greatest;
  }
  return *least;
}

}  // namespace

std::vector<Selection> selections_of(const Formula& formula) {
  constexpr int kMostTried = 64;
  const Graph& graph = formula.graph;
  std::set<Id> ends;
  for (const Id root : roots_of(formula.results)) ends.insert(root);
  for (Id id = 0; id < graph.size(); ++id) {
    if (!is_extreme(graph[id])) ends.insert(graph[id].operands.begin(), graph[id].operands.end());
  }
  std::vector<Selection> selections;
  Diagrams diagrams;
  for (int tried = 0; const Id id : ends) {
    if (id == kNoId || !is_extreme(graph[id]) || ++tried > kMostTried) continue;
    if (const auto selection = selection_at(graph, id, diagrams)) selections.push_back(*selection);
  }
  return selections;
}

Value select_rank(std::vector<Values> columns, int rank) {
  for (Values& column : columns) column = sorted(column);
  trim(columns, rank);
  while (columns.size() > 2) {
    std::vector<Values> fewer;
    for (std::size_t index = 0; index < columns.size(); index += 2) {
      fewer.push_back(index + 1 < columns.size() ? merged(columns[index], columns[index + 1])
                                                 : columns[index]);
    }
    columns = fewer;
    trim(columns, rank);
  }
  columns.resize(2);
  return select_from_two(columns[0], columns[1], rank);
}

}  // namespace formula

Expr nth_element(const std::vector<std::vector<Expr>>& groups, int rank) {
  std::vector<Expr> all;
  for (const std::vector<Expr>& group : groups) all.insert(all.end(), group.begin(), group.end());
  if (rank < 0 || rank >= std::ssize(all))
    fail("nth_element: there is no rank {} among {} values", rank, all.size());
  detail::Typing common = internals(all[0]).second.typing;
  for (const Expr& value : all) common = detail::promote(common, internals(value).second.typing);
  if (detail::is_complex(common.dtype)) fail("nth_element: complex numbers have no order");
  const DType type = common.dtype == DType::boolean ? DType::uint8 : common.dtype;
  const auto graph = formula::home_of(all);
  std::vector<formula::Values> columns;
  for (const std::vector<Expr>& group : groups) {
    formula::Values& column = columns.emplace_back();
    for (const Expr& value : group)
      column.push_back(
          {graph.get(), formula::astype(*graph, formula::term_in(*graph, value), type).real});
  }
  return Expr(graph, {{type}, select_rank(columns, rank).id}).astype(common.dtype);
}

}  // namespace headrace
