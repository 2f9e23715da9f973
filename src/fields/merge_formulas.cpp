#include "fields/merge_formulas.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "fields/functor.hpp"
#include "graph/analysis.hpp"
#include "graph/limits.hpp"

namespace headrace::fields {
namespace {

bool is_formula_map(const graph::Stage& stage) { return stage.formula && stage.is_map(); }

bool reads_in_place(const graph::Read& read) { return read.plain() && read.pointwise(); }

/// Whether another stage could compute it, with the same reads, for no more than it costs itself.
bool can_be_taken_over(const graph::Graph& graph, const graph::Stage& stage) {
  const auto is_one_element = [](const graph::Read& read) { return read.pointwise(); };
  // One with a shape of its own is a slice, whose read can give that shape instead.
  const bool is_slice = stage.reads.size() == 1 && stage.reads[0].maps &&
                        graph.fields[stage.reads[0].source].rank > 0;
  return is_formula_map(stage) && stage.formula->results.size() == 1 && stage.refusal.empty() &&
         !graph.fields[stage.result].exported && std::ranges::all_of(stage.reads, is_one_element) &&
         (!stage.shape || is_slice);
}

/// A slice's read gives the slice's shape.
graph::Read with_shape(graph::Read read, const graph::Stage& stage) {
  if (stage.shape && read.maps) std::ranges::copy_backward(*stage.shape, read.extents.end());
  return read;
}

/// Whether both take one element, the same.
bool same_element(const graph::Graph& graph, const graph::Read& a, const graph::Read& b) {
  if (a.source != b.source || !a.pointwise() || !b.pointwise() || a.plain() != b.plain())
    return false;
  const auto same = [](const graph::ExpressionPtr& x, const graph::ExpressionPtr& y) {
    return x && y ? formula::same_expression(*x, *y) : x == y;
  };
  const auto same_map = [&](const graph::AxisMap& x, const graph::AxisMap& y) {
    if (x.follows != y.follows || x.constant != y.constant) return false;
    if (x.variable == graph::kNone || y.variable == graph::kNone) return x.variable == y.variable;
    const graph::VariableMap& first = graph.maps[x.variable];
    const graph::VariableMap& second = graph.maps[y.variable];
    return same(first.scale, second.scale) && same(first.offset, second.offset) &&
           same(first.divisor, second.divisor);
  };
  return a.plain() || (a.fill == b.fill && std::ranges::equal(a.extents, b.extents, same) &&
                       std::ranges::equal(*a.maps, *b.maps, same_map) &&
                       std::ranges::equal(a.window, b.window, {}, &graph::AxisWindow::edge,
                                          &graph::AxisWindow::edge));
}

/// The stages that become one. The last keeps its name and its result.
class FormulaRun {
 public:
  FormulaRun(graph::Graph& graph, graph::StageId last) : graph_(graph) { add(last); }

  /// For a stage before all of its own.
  bool has_room_for(const graph::Stage& stage) const {
    constexpr int kMostNodes = 10'000;
    constexpr std::size_t kWidestMember = 8;
    const auto reads = std::ssize(reads_) + std::ssize(stage.reads) - 1;
    // The position and the step are reads too.
    return reads + 2 <= graph::kMaxReads && nodes_ + stage.formula->graph.size() <= kMostNodes &&
           (members_ + stage.formula->members.size()) * kWidestMember <= graph::kMaxFunctorBytes;
  }

  void add(graph::StageId id) {
    const graph::Stage& stage = graph_.stages[id];
    stages_.push_back(id);
    std::erase_if(reads_, [&](const graph::Read& read) { return read.source == stage.result; });
    for (const graph::Read& read : stage.reads) {
      if (read.has_source()) number_of(with_shape(read, stage));
    }
    nodes_ += stage.formula->graph.size();
    members_ += stage.formula->members.size();
  }

  void merge() {
    if (stages_.size() == 1) return;
    reads_.clear();
    std::vector<formula::Result> results;
    for (const graph::StageId id : std::views::reverse(stages_)) {
      results = append(graph_.stages[id]);
      values_.emplace(graph_.stages[id].result, results[0]);
    }
    const auto merged = std::make_shared<const formula::Formula>(merged_, sources_, results);
    if (merged->uses_index) reads_.push_back({.kind = graph::ReadKind::position});
    if (merged->uses_step) reads_.push_back({.kind = graph::ReadKind::step});

    graph::Stage& last = graph_.stages[stages_[0]];
    last.functor_type = &functor_of(*merged);
    last.functor_param = replace_params(*merged, *last.functor_type);
    last.functor.assign(last.functor_param == graph::kNone ? 1 : 0, std::byte{0});
    last.reads = reads_;
    last.formula = merged;
  }

 private:
  /// Copies its formula, and gives the results.
  std::vector<formula::Result> append(const graph::Stage& stage) {
    const formula::Formula& own = *stage.formula;
    std::vector<int> numbers;
    for (const formula::Source source : own.sources) {
      const graph::Read& read = stage.reads[numbers.size()];
      numbers.push_back(values_.contains(read.source) ? graph::kNone
                                                      : number_of(with_shape(read, stage)));
      sources_.resize(reads_.size(), source);
    }
    std::vector<formula::Id> copies;
    for (formula::Id id = 0; id < own.graph.size(); ++id) {
      formula::Node node = own.graph[id].with(copies);
      if (node.reads() && numbers[node.number] == graph::kNone) {
        copies.push_back(values_.at(stage.reads[node.number].source).parts[node.part]);
        continue;
      }
      if (node.reads()) node.number = numbers[node.number];
      if (node.opcode == formula::Opcode::variable)
        node.number = merged_.add_variable(own.graph.variables()[node.number]);
      copies.push_back(merged_.add(node));
    }
    std::vector<formula::Id> roots = roots_of(own.results);
    for (formula::Id& root : roots) root = root == formula::kNoId ? root : copies[root];
    return with_roots(own.results, roots);
  }

  /// Among `reads_`, to which it is added if it is new.
  int number_of(const graph::Read& read) {
    const auto is_same = [&](const graph::Read& other) {
      return same_element(graph_, read, other);
    };
    const auto number = static_cast<int>(std::ranges::find_if(reads_, is_same) - reads_.begin());
    if (number == std::ssize(reads_)) reads_.push_back(read);
    return number;
  }

  /// One of the stages' parameters serves for all, and no run works out the others.
  int replace_params(const formula::Formula& merged, const detail::Type& type) {
    int param = graph::kNone;
    for (const graph::StageId id : stages_) {
      if (graph_.stages[id].functor_param == graph::kNone) continue;
      param = graph_.stages[id].functor_param;
      std::erase_if(graph_.derivations, [&](const auto& each) { return each.param == param; });
    }
    if (merged.members.empty()) return graph::kNone;
    graph_.params[param].default_value = {&type, std::vector<std::byte>(type.size), std::nullopt};
    graph_.derivations.push_back(derivation_of(merged, param));
    return param;
  }

  graph::Graph& graph_;
  /// From the last.
  std::vector<graph::StageId> stages_;
  /// Of fields that it does not compute.
  std::vector<graph::Read> reads_;
  int nodes_ = 0;
  std::size_t members_ = 0;

  formula::Graph merged_;
  std::vector<formula::Source> sources_;
  std::map<graph::FieldId, formula::Result> values_;
};

/// By stage, the last of its run.
using RunEnds = std::map<graph::StageId, graph::StageId>;

/// That of the one run which reads a stage, and only at its own place.
std::optional<graph::StageId> sole_reader(const graph::Graph& graph, const graph::Stage& stage,
                                          const RunEnds& ends) {
  std::set<graph::StageId> found;
  for (const graph::Item item : graph.fields[stage.result].readers) {
    if (!ends.contains(item.stage)) return std::nullopt;
    const graph::Stage& reader = graph.stages[item.stage];
    const auto is_elsewhere = [&](const graph::Read& read) {
      return read.source == stage.result && !reads_in_place(read);
    };
    if (reader.scope != stage.scope || reader.shape ||
        std::ranges::any_of(reader.reads, is_elsewhere))
      return std::nullopt;
    found.insert(ends.at(item.stage));
  }
  return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
}

}  // namespace

void merge_formulas(graph::Graph& graph) {
  RunEnds ends;
  std::map<graph::StageId, FormulaRun> runs;
  for (auto id = static_cast<graph::StageId>(graph.stages.size()); id-- > 0;) {
    const graph::Stage& stage = graph.stages[id];
    const graph::Field& result = graph.fields[stage.result];
    if (!is_formula_map(stage) || (result.readers.empty() && !result.exported)) continue;
    const auto end =
        can_be_taken_over(graph, stage) ? sole_reader(graph, stage, ends) : std::nullopt;
    if (end && runs.at(*end).has_room_for(stage)) {
      runs.at(*end).add(id);
      ends.emplace(id, *end);
    } else {
      runs.try_emplace(id, graph, id);
      ends.emplace(id, id);
    }
  }
  if (runs.size() == ends.size()) return;
  for (auto& [end, run] : runs) run.merge();
  remove_dead_items(graph);
  analyse(graph);
}

}  // namespace headrace::fields
