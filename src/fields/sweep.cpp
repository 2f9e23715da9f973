// What a step computes without its carries becomes a stage before the sweep, which the planner
// fuses. So little is left to do in order.
#include "fields/sweep.hpp"

#include <algorithm>

#include "fields/formula_stage.hpp"
#include "fields/stencil.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace fields {
namespace {

using formula::Formula;
using formula::Id;

constexpr std::size_t kMostCarries = 16;

/// The nodes that need no carry, but that the rest of the step needs. With `leaves`, only those
/// that read a field or the place.
std::vector<Id> carry_free_nodes(const Formula& step, int carries, bool leaves) {
  std::vector<bool> stays(step.graph.size());
  for (Id id = 0; id < step.graph.size(); ++id) {
    const formula::Node& node = step.graph[id];
    stays[id] = (node.reads() && node.number < carries) ||
                std::ranges::any_of(node.inputs(), [&](Id input) { return stays[input]; });
  }
  const auto moves = [&](Id id) {
    const formula::Node& node = step.graph[id];
    return !stays[id] && node.varies > formula::Varies::by_run &&
           (!leaves || node.reads() || node.inputs().empty());
  };
  std::vector<Id> nodes = step.graph.needed_by(roots_of(step.results), moves);
  std::erase_if(nodes, std::not_fn(moves));
  return nodes;
}

/// With an axis of one element in the place of the one that is swept.
AnyField along_lines(const AnyField& initial, int rank, int axis) {
  if (initial.rank() > rank || (initial.rank() == rank && !is_unit_axis(initial, axis))) {
    fail(
        "sweep: an initial value has {} axes, but the lines have {}; leave out the axis that is "
        "swept",
        initial.rank(), rank - 1);
  }
  const int before = initial.rank() - (rank - 1 - axis);
  if (initial.rank() == rank || before <= 0) return initial;
  std::vector<Subscript> subscripts(before + 1, NewAxis{});
  for (int outer = 0; outer < before; ++outer) subscripts[outer].emplace<Range>();
  return initial[subscripts];
}

Argument plain_argument(const AnyField& field) {
  return {field, std::vector<Edge>(field.rank(), Edge::clamp)};
}

std::vector<formula::Source> sources_of(const std::vector<Argument>& arguments) {
  std::vector<formula::Source> sources;
  sources.reserve(arguments.size());
  for (const Argument& each : arguments) sources.push_back({each.field.dtype(), each.field.rank()});
  return sources;
}

/// A source that `part` does not read would give it a shape, so `shaping` takes its place unless it
/// has one to give.
Formula without_idle_tables(const Formula& part, const std::vector<bool>& gives_shape,
                            const Argument& shaping, std::vector<Argument>& arguments) {
  for (std::size_t source = 0; source < gives_shape.size(); ++source) {
    const formula::Access& access = part.accesses[source];
    if (!gives_shape[source] && !access.gathers && access.taps.empty()) arguments[source] = shaping;
  }
  return {part.graph, sources_of(arguments), part.results};
}

}  // namespace

Carries::Carries(std::vector<Initial> initial) : initial_(std::move(initial)) {
  if (initial_.empty() || initial_.size() > kMostCarries)
    fail("sweep has {} carries; it may have 1 to {}", initial_.size(), kMostCarries);
  for (const Initial& each : initial_) {
    const auto* number = std::get_if<Expr>(&each);
    if (number != nullptr && formula::variation_of(*number) > formula::Varies::by_run)
      fail("sweep: an initial value is a number or a field, not an element of a formula");
    types_.push_back(number != nullptr ? internals(*number).second.typing
                                       : detail::Typing{std::get<AnyField>(each).dtype()});
  }
}

std::vector<Expr> Carries::add_to(formula::Trace& trace) const {
  std::vector<Expr> carries;
  for (const detail::Typing type : types_) {
    const Expr leaf = trace.add({type.dtype, 0});
    auto [graph, term] = internals(leaf);
    term.typing = type;
    carries.emplace_back(graph, term);
  }
  return carries;
}

std::optional<Formula> Carries::finish(const formula::Trace& trace, std::span<const Expr> next) {
  if (next.size() != types_.size())
    fail("the step of sweep takes {} carries, but gives {}", types_.size(), next.size());
  bool widens = false;
  std::vector<Expr> results;
  for (std::size_t index = 0; detail::Typing & type : types_) {
    const detail::Typing wider = promote(type, internals(next[index]).second.typing);
    widens |= wider.dtype != type.dtype || wider.weak != type.weak;
    type = wider;
    results.push_back(next[index++].astype(type.dtype));
  }
  if (widens) return std::nullopt;
  for (std::size_t index = 0; index < types_.size(); ++index) {
    const auto* number = std::get_if<Expr>(&initial_[index]);
    if (number == nullptr) continue;
    if (formula::variation_of(*number) == formula::Varies::never)
      formula::element_from(*number, types_[index].dtype, "an initial value of sweep");
    results.push_back(number->astype(types_[index].dtype));
  }
  return trace.finish(results);
}

AnyFields add_sweep(graph::Builder& builder, const Formula& traced,
                    const std::vector<std::optional<AnyField>>& initial,
                    const std::vector<Bordered<>>& given, SweepAxis along, detail::Origin origin) {
  const std::string name = along.reverse ? "reverse_sweep" : "sweep";
  const auto carries = static_cast<int>(initial.size());
  const Formula step(traced.graph, traced.sources,
                     {traced.results.begin(), traced.results.begin() + carries});

  std::vector<bool> gives_shape(carries);
  const Bordered<>* shaping = nullptr;
  for (const Bordered<>& each : given) {
    builder.visible_field(internals(each.field), name);
    const formula::Access& access = step.accesses[gives_shape.size()];
    gives_shape.push_back(!access.gathers || !access.taps.empty());
    if (gives_shape.back() && (shaping == nullptr || each.field.rank() > shaping->field.rank()))
      shaping = &each;
  }
  if (shaping == nullptr)
    fail("sweep needs a field to go along, besides any table that it reads by at");
  const int rank = shaping->field.rank();
  const int axis = checked_axis(along.axis, rank, "sweep");

  std::vector<Argument> arguments;
  for (auto number = traced.results.begin() + carries; const auto& field : initial) {
    if (field) builder.visible_field(internals(*field), name);
    const AnyField first = field ? field->astype(step.sources[arguments.size()].type)
                                 : add_formula_stage(builder, {traced.graph, {}, {*number++}}, {},
                                                     name + ".initial", origin)[0];
    arguments.push_back(plain_argument(along_lines(first, rank, axis)));
  }
  for (const Bordered<>& each : given)
    arguments.push_back(checked_argument(each, step.accesses[arguments.size()], rank, name));

  // Each value that the step is handed takes room in a kernel's tiles.
  constexpr std::size_t kFewValues = 8;
  std::vector<Id> moved = carry_free_nodes(step, carries, false);
  if (std::vector<Id> leaves = carry_free_nodes(step, carries, true);
      moved.size() > std::max(kFewValues, leaves.size()))
    moved = std::move(leaves);
  const Argument stand_in = plain_argument(shaping->field);
  if (!moved.empty()) {
    std::vector<formula::Result> results;
    results.reserve(moved.size());
    for (const Id id : moved) results.push_back({step.graph[id].type, {id, formula::kNoId}});
    std::vector<Argument> own = arguments;
    const Formula before =
        without_idle_tables({step.graph, step.sources, results}, gives_shape, stand_in, own);
    for (const AnyField& field : add_formula_stage(builder, before, own, name + ".inputs", origin))
      arguments.push_back(plain_argument(field));
  }
  const auto from_stage_before = [&](formula::Graph& graph, Id id, const auto& /*copies*/) {
    const auto found = std::ranges::find(moved, id);
    if (found == moved.end()) return formula::kNoId;
    const auto source = static_cast<int>(step.sources.size() + (found - moved.begin()));
    return graph.add({formula::Opcode::tap, step.graph[id].type, 0, source});
  };
  const Formula rest = without_idle_tables(
      rewritten(step, sources_of(arguments), from_stage_before), gives_shape, stand_in, arguments);

  AnyFields results = add_unsplit_stage(builder, rest, arguments, name, origin);
  if (results[0].rank() != rank)
    fail("sweep goes along a field that its step reads only as a table");
  detail::Handle all = internals(results[0]);
  if (const graph::Graph& graph = builder.unfinished(); carries > 1)
    all.index = graph.stages[graph.fields[all.index].stage].reads[0].source;
  std::vector<int> read;
  for (int carry = 0; carry < carries; ++carry) {
    if (!rest.accesses[carry].taps.empty()) read.push_back(carry);
  }
  builder.make_sweep(all, axis, along.reverse, read);
  return results;
}

}  // namespace fields

AnyFields detail::any_sweep(const AnyStep& step, const std::vector<Initial>& initial,
                            const std::vector<Bordered<>>& fields, SweepAxis along,
                            detail::Origin origin) {
  if (fields.empty()) fail("sweep needs a field to go along");
  fields::Carries carries(initial);
  std::optional<formula::Formula> traced;
  while (!traced) {
    formula::Trace trace({});
    const std::vector<Expr> current = carries.add_to(trace);
    for (const Bordered<>& each : fields) trace.add({each.field.dtype(), each.field.rank()});
    traced =
        carries.finish(trace, step(current, std::span(trace.arguments()).subspan(initial.size())));
  }
  std::vector<std::optional<AnyField>> firsts;
  for (const Initial& each : initial) {
    const auto* field = std::get_if<AnyField>(&each);
    firsts.push_back(field != nullptr ? std::optional(*field) : std::nullopt);
  }
  return fields::add_sweep(graph::Builder::of(internals(fields[0].field), "sweep"), *traced, firsts,
                           fields, along, origin);
}

}  // namespace headrace
