#include "formula/sharing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "formula/chains.hpp"
#include "formula/selection.hpp"
#include "formula/tiling.hpp"
#include "graph/limits.hpp"

namespace headrace::formula {
namespace {

/// What a further field costs in a fused kernel, in instructions for each element.
constexpr double kPriceOfField = 2;
/// What a value must save, before that, to get a field.
constexpr double kLeastSaving = 4;
/// Of a formula's instructions, a split must save one part in this many.
constexpr double kLeastGain = 4;
constexpr std::size_t kMostSharedFields = 16;
constexpr int kShortestHalvedRun = 9;
constexpr int kShortestBlockedRun = 16;
/// The search would take longer than it is worth.
constexpr int kMostSearchedNodes = 100'000;

Value joined(Opcode opcode, std::optional<Value> so_far, Value next) {
  return so_far ? operation(opcode, *so_far, next) : next;
}

/// A chain as a table, with a row for each shift. Each row has the same terms, at its own shift.
class Table {
 public:
  Table(const Graph& graph, const Chain& chain, const Shifts& shifts) : root_(graph[chain.root]) {
    for (const Id leaf : chain.leaves) {
      const Entry entry = entry_of(graph, leaf);
      const bool is_placed =
          shifts.shift(entry.value) &&
          rows_[*shifts.shift(entry.value)].emplace(shifts.twin(entry.value), entry).second;
      if (!is_placed) others_.push_back(leaf);
    }
  }

  /// Whether every row is a multiple of one, to within the rounding of its weights.
  bool separates() const {
    if (rows_.size() < 2 || first_row().size() < 2) return false;
    const double tolerance = 4 * (root_.type == DType::float32 ? 0x1p-24 : 0x1p-53);
    return std::ranges::all_of(rows_, [&](const auto& row) {
      const double factor = factor_of(row.second);
      const auto agrees = [&](const auto& own, const auto& first) {
        const double weight = own.second.weight;
        return own.first == first.first &&
               std::abs(factor * first.second.weight - weight) <= tolerance * std::abs(weight);
      };
      const bool is_whole = factor == std::floor(factor) && factor <= highest_of(root_.type);
      return (is_float(root_.type) || is_whole) &&
             std::ranges::equal(row.second, first_row(), agrees);
    });
  }

  /// The chain's value, row by row.
  Value regrouped(Graph& graph, const std::vector<Id>& copies) const {
    std::optional<Value> total;
    for (const auto& [shift, row] : rows_) {
      std::optional<Value> own;
      for (const auto& [twin, entry] : row)
        own = joined(root_.opcode, own,
                     weighted({&graph, copies[entry.value]}, first_row().at(twin).weight));
      total = joined(root_.opcode, total, weighted(*own, factor_of(row)));
    }
    for (const Id other : others_) total = joined(root_.opcode, total, {&graph, copies[other]});
    return *total;
  }

 private:
  struct Entry {
    Id value;
    double weight = 1;
  };
  using Row = std::map<Id, Entry>;

  Entry entry_of(const Graph& graph, Id leaf) const {
    // Within these bounds doubles multiply integers exactly, and no float's range is in danger.
    constexpr double kHeaviest = 1 << 20;
    const Node& node = graph[leaf];
    if (root_.opcode != Opcode::add || node.opcode != Opcode::multiply) return {leaf};
    for (const int side : {0, 1}) {
      const Node& factor = graph[node.operands[side]];
      const auto weight = static_cast<double>(exact(factor.value, factor.type));
      if (factor.opcode == Opcode::constant && std::abs(weight) <= kHeaviest &&
          std::abs(weight) >= 1 / (kHeaviest * kHeaviest))
        return {node.operands[1 - side], weight};
    }
    return {leaf};
  }

  static Value weighted(Value value, double weight) { return weight == 1 ? value : value * weight; }
  const Row& first_row() const { return rows_.begin()->second; }
  double factor_of(const Row& row) const {
    return row.begin()->second.weight / first_row().begin()->second.weight;
  }

  Node root_;
  std::map<Offsets, Row> rows_;
  std::vector<Id> others_;
};

class Splitter {
 public:
  Splitter(const Formula& formula, std::span<const Border> borders, const std::vector<Edge>& edges)
      : formula_(formula), borders_(borders), edges_(edges) {
    for (std::size_t source = 0; source < borders.size(); ++source) {
      const Border& border = borders[source];
      const bool lacks_fill = border.fill.empty() && std::ranges::count(edges, Edge::constant) > 0;
      movable_.push_back(border.is_plain && border.edges == edges && !lacks_fill);
    }
  }

  std::optional<Split> best() const {
    const std::vector<Selection> selections = selections_of(formula_);
    const int rank = static_cast<int>(edges_.size());
    std::optional<Split> best;
    double least = formula_.cost.instructions * (1 - 1 / kLeastGain);
    const auto consider = [&](std::optional<Split> split) {
      if (!split || !fits(*split) || price_of(*split) >= least) return;
      least = price_of(*split);
      best = std::move(split);
    };
    // Of equals the first wins. A GPU walks along the first axis, and keeps rows in registers. So
    // it should unpack a row once, for all the work along it, unless that gives several values.
    for (int turn = 0; turn < rank; ++turn) {
      const int axis = selections.empty() ? turn : rank - 1 - turn;
      consider(share_twins(regrouped(1U << axis, selections), 1U << axis));
      consider(shorten_run(axis));
    }
    if (rank > 1) consider(share_twins(formula_, (1U << rank) - 1));
    return best;
  }

 private:
  static double price_of(const Split& split) {
    return split.shared.cost.instructions + split.rest.cost.instructions +
           kPriceOfField * static_cast<double>(split.borders.size());
  }

  static bool fits(const Split& split) {
    std::size_t reads = 3;  // the position, the step, and one for the shape
    for (const Access& access : split.rest.accesses)
      reads += (access.gathers ? 1 : 0) + (access.taps.empty() ? 0 : 1);
    return split.borders.size() <= kMostSharedFields && reads <= graph::kMaxReads;
  }

  /// The same values, with what lies at one shift brought together.
  Formula regrouped(unsigned axes, const std::vector<Selection>& selections) const {
    const Shifts shifts(formula_, axes, movable_);
    std::map<Id, Table> tables;
    for (const Chain& chain : chains_of(formula_)) {
      if (const Table table(formula_.graph, chain, shifts); table.separates())
        tables.emplace(chain.root, table);
    }
    return rewritten(
        formula_, formula_.sources, [&](Graph& graph, Id id, const std::vector<Id>& copies) {
          if (const auto selection = std::ranges::find(selections, id, &Selection::root);
              selection != selections.end()) {
            std::map<std::optional<Offsets>, std::map<Id, Id>> places;
            for (const Id leaf : selection->leaves)
              places[shifts.shift(leaf)][shifts.shift(leaf) ? shifts.twin(leaf) : leaf] = leaf;
            std::vector<std::vector<Value>> columns;
            for (const auto& [shift, leaves] : places) {
              columns.emplace_back();
              for (const auto& [twin, leaf] : leaves)
                columns.back().push_back({&graph, copies[leaf]});
            }
            return select_rank(columns, selection->rank).id;
          }
          const auto table = tables.find(id);
          return table == tables.end() ? kNoId : table->second.regrouped(graph, copies).id;
        });
  }

  /// A value whose taps all have one offset along an axis is, beyond a border of that axis, what
  /// the edge rule makes of it. So it can be computed at offset 0, and be read like a source.
  std::optional<Split> share_twins(const Formula& formula, unsigned axes) const {
    const Graph& graph = formula.graph;
    const Shifts shifts(formula, axes, movable_);
    const std::vector<bool> is_worthwhile = worthwhile_twins(formula, shifts);
    const auto is_shared = [&](Id id) {
      return shifts.shift(id) && is_worthwhile[shifts.twin(id)];
    };
    std::map<Id, int> numbers;
    std::vector<Source> sources = formula.sources;
    std::vector<Result> results;
    std::set<Id> outermost;
    for (const Id id : graph.needed_by(roots_of(formula.results), is_shared)) {
      if (!is_shared(id)) continue;
      outermost.insert(id);
      if (!numbers.emplace(shifts.twin(id), sources.size()).second) continue;
      sources.push_back({graph[id].type, static_cast<int>(edges_.size())});
      results.push_back({graph[id].type, {shifts.twin(id), kNoId}});
    }
    if (results.empty() || results.size() > kMostSharedFields) return std::nullopt;
    const auto read_back = [&](Graph& into, Id id, const std::vector<Id>& /*copies*/) {
      if (!outermost.contains(id)) return kNoId;
      return into.add({.opcode = Opcode::tap,
                       .type = graph[id].type,
                       .number = numbers.at(shifts.twin(id)),
                       .offsets = *shifts.shift(id)});
    };
    return with_borders({shifts.centred(), formula.sources, results},
                        rewritten(formula, sources, read_back), axes);
  }

  /// By twin: whether computing it once saves more than a field costs.
  static std::vector<bool> worthwhile_twins(const Formula& formula, const Shifts& shifts) {
    const Graph& centred = shifts.centred();
    std::vector<int> copies(centred.size());
    for (Id id = 0; id < formula.graph.size(); ++id) {
      if (shifts.shift(id)) ++copies[shifts.twin(id)];
    }
    std::vector<double> work(centred.size());
    std::vector<bool> is_worthwhile;
    for (Id id = 0; id < centred.size(); ++id) {
      work[id] = instructions_of(centred, id);
      for (const Id operand : centred[id].inputs()) work[id] += work[operand];
      work[id] = std::min(work[id], 2 * kLeastSaving);  // it counts an operand once for each use
      is_worthwhile.push_back(work[id] > 1 && (copies[id] - 1) * work[id] > kLeastSaving);
    }
    return is_worthwhile;
  }

  /// A run of neighbours is made of shorter runs.
  std::optional<Split> shorten_run(int axis) const {
    const Shifts shifts(formula_, 1U << axis, movable_);
    for (const Chain& chain : chains_of(formula_)) {
      const Opcode opcode = formula_.graph[chain.root].opcode;
      std::map<int, Id> run;
      const auto joins_run = [&](Id leaf) {
        if (!shifts.shift(leaf) || shifts.twin(leaf) != shifts.twin(chain.leaves[0])) return false;
        run.emplace((*shifts.shift(leaf))[axis], leaf);
        return true;
      };
      if (!std::ranges::all_of(chain.leaves, joins_run)) continue;
      const int low = run.begin()->first;
      const int high = run.rbegin()->first;
      if (high - low + 1 != std::ssize(run) || low >= 0 || high <= 0) continue;
      if (opcode != Opcode::add && opcode != Opcode::bit_xor) {
        if (std::ssize(run) >= kShortestHalvedRun) return split_run(chain, shifts, axis, low, high);
      } else if (run.size() == chain.leaves.size() && std::ssize(run) >= kShortestBlockedRun) {
        return split_into_blocks(chain.root, run, axis);
      }
    }
    return std::nullopt;
  }

  /// A sum is that of blocks which lie side by side.
  std::optional<Split> split_into_blocks(Id root, const std::map<int, Id>& run, int axis) const {
    const Node& node = formula_.graph[root];
    const Tiling tiling = best_tiling({run.begin()->first, run.rbegin()->first}, edges_[axis]);
    if (tiling.blocks.empty()) return std::nullopt;
    Graph graph = formula_.graph;
    std::vector<Source> sources = formula_.sources;
    std::vector<Result> results;
    for (const auto [low, high] : tiling.blocks) {
      std::optional<Value> total;
      for (int offset = low; offset <= high; ++offset)
        total = joined(node.opcode, total, {&graph, run.at(offset)});
      sources.push_back({node.type, static_cast<int>(edges_.size())});
      results.push_back({node.type, {total->id, kNoId}});
    }
    const auto read_back = [&](Graph& into, Id id, const std::vector<Id>& copies) {
      if (id != root) return kNoId;
      std::optional<Value> total;
      for (const auto& [block, offset] : tiling.pieces) {
        Node tap{Opcode::tap, node.type, 0, static_cast<int>(formula_.sources.size()) + block};
        tap.offsets[axis] = offset;
        const Id piece = block == Tiling::kSingle ? copies[run.at(offset)] : into.add(tap);
        total = joined(node.opcode, total, {&into, piece});
      }
      return total->id;
    };
    return with_borders({graph, formula_.sources, results}, rewritten(formula_, sources, read_back),
                        1U << axis);
  }

  /// An extreme is that of a few shorter runs, which overlap.
  std::optional<Split> split_run(const Chain& chain, const Shifts& shifts, int axis, int low,
                                 int high) const {
    const Node& root = formula_.graph[chain.root];
    // A short run whose centre is beyond a constant edge is lost, so the one before must reach it.
    const auto stride = [&](int radius) {
      return (edges_[axis] == Edge::constant ? 1 : 2) * radius + 1;
    };
    int radius = 1;
    while (radius < std::min(-low, high) && radius + stride(radius) < std::max(-low, high))
      ++radius;

    Graph graph = formula_.graph;
    std::optional<Value> inner;
    for (const Id leaf : chain.leaves) {
      if (std::abs((*shifts.shift(leaf))[axis]) <= radius)
        inner = joined(root.opcode, inner, {&graph, leaf});
    }
    std::set<int> centres{low + radius, high - radius};
    for (int centre = 0; centre > low + radius; centre -= stride(radius)) centres.insert(centre);
    for (int centre = 0; centre < high - radius; centre += stride(radius)) centres.insert(centre);
    std::vector<Source> sources = formula_.sources;
    sources.push_back({root.type, static_cast<int>(edges_.size())});
    const auto read_back = [&](Graph& into, Id id, const std::vector<Id>& /*copies*/) {
      if (id != chain.root) return kNoId;
      std::optional<Value> outer;
      for (const int centre : centres) {
        Node tap{Opcode::tap, root.type, 0, static_cast<int>(formula_.sources.size())};
        tap.offsets[axis] = centre;
        outer = joined(root.opcode, outer, {&into, into.add(tap)});
      }
      return outer->id;
    };
    return with_borders({graph, formula_.sources, {{root.type, {inner->id, kNoId}}}},
                        rewritten(formula_, sources, read_back), 1U << axis);
  }

  /// Beyond a constant edge, a shared value is what the fills make of it. That must be a constant.
  std::optional<Split> with_borders(const Formula& shared, const Formula& rest,
                                    unsigned axes) const {
    std::vector<Edge> edges = edges_;
    for (std::size_t axis = 0; axis < edges.size(); ++axis) {
      if ((axes >> axis & 1U) == 0) edges[axis] = Edge::clamp;
    }
    Split split{shared, rest, std::vector<Border>(shared.results.size(), {true, edges, {}})};
    if (std::ranges::count(edges, Edge::constant) == 0) return split;
    const auto fill = [&](Graph& into, Id id, const std::vector<Id>& /*copies*/) {
      const Node& node = shared.graph[id];
      if (node.opcode != Opcode::tap) return kNoId;
      const std::byte* bytes = &borders_[node.number].fill[node.part * bytes_of(node.type)];
      return constant(into, node.type, load(bytes, node.type)).id;
    };
    const Formula outside = rewritten(shared, shared.sources, fill);
    for (std::size_t index = 0; const Result& result : outside.results) {
      const Node& value = outside.graph[result.parts[0]];
      if (value.opcode != Opcode::constant) return std::nullopt;
      std::vector<std::byte>& bytes = split.borders[index++].fill;
      bytes.resize(bytes_of(value.type));
      store(value.value, value.type, bytes.data());
    }
    return split;
  }

  const Formula& formula_;
  std::span<const Border> borders_;
  std::vector<Edge> edges_;
  /// By source: whether it has those edges.
  std::vector<bool> movable_;
};

}  // namespace

std::optional<Split> split_shared_work(const Formula& formula, std::span<const Border> borders) {
  if (formula.graph.size() > kMostSearchedNodes || formula.cost.instructions <= kLeastSaving)
    return std::nullopt;
  std::set<std::vector<Edge>> tried;
  for (std::size_t source = 0; source < borders.size(); ++source) {
    const Border& border = borders[source];
    if (!border.is_plain || formula.accesses[source].taps.size() < 2) continue;
    if (!tried.insert(border.edges).second) continue;
    if (auto split = Splitter(formula, borders, border.edges).best()) return split;
  }
  return std::nullopt;
}

}  // namespace headrace::formula
