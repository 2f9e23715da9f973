// Defines the members of <headrace/expr.hpp>, and <headrace/variable.hpp>.
#include "formula/trace.hpp"

#include <algorithm>
#include <cmath>

#include <headrace/variable.hpp>

#include "formula/interpolation.hpp"
#include "formula/ufuncs.hpp"
#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace {
namespace formula {
namespace {

using GraphPtr = std::shared_ptr<Graph>;

/// From a leaf that is complete but for its type and part.
Expr from_leaf(const GraphPtr& graph, Node leaf, DType given, detail::Typing typing) {
  leaf.type = part_of(given);
  const auto part = [&](int number) {
    leaf.part = number;
    return Value{graph.get(), graph->add(leaf)}.to(working_type(typing.dtype)).id;
  };
  const Id real = part(0);
  return {graph, {typing, real, is_complex(given) ? part(1) : kNoId}};
}

Expr from_variable(const graph::ExpressionPtr& variable, DType given, detail::Typing typing) {
  const auto graph = std::make_shared<Graph>();
  return from_leaf(graph, {Opcode::variable, given, 0, graph->add_variable(variable)}, given,
                   typing);
}

Expr from_size(const graph::ExpressionPtr& size) {
  constexpr detail::Typing kWeak{DType::int64, true};
  if (const auto value = graph::constant_value(*size))
    return Expr::constant(DType::int64, &*value, kWeak);
  return from_variable(size, DType::int64, kWeak);
}

Expr from_place(Opcode opcode, int axis) {
  return from_leaf(std::make_shared<Graph>(), {opcode, DType::int64, 0, axis}, DType::int64,
                   {DType::int64});
}

Result result_of(Graph& graph, const Term& term) {
  const DType type = term.typing.dtype;
  return {type, {Value{&graph, term.real}.to(part_of(type)).id, term.imaginary}};
}

/// A float or a signed integer, of 32 or 64 bits.
Id coordinate_from(Graph& graph, const Term& term) {
  const DType type = term.typing.dtype;
  Value value{&graph, term.real};
  if (is_float(type)) return value.id;
  if (!is_integer(type)) fail("sample: a coordinate is a real number, not {}", name_of(type));
  if (type == DType::uint64) value = lesser(value, value.like(0x1p62));
  return value.to(holds_all(DType::int32, type) ? DType::int32 : DType::int64).id;
}

Offsets reach_from(const std::vector<int>& given, int rank) {
  if (given.size() > 1 && std::ssize(given) != rank)
    fail("sample: the field has {} axes, but the reach has {}", rank, given.size());
  Offsets reach{kAnyReach, kAnyReach, kAnyReach, kAnyReach};
  for (int axis = 0; axis < rank && !given.empty(); ++axis) {
    reach[axis] = given[given.size() > 1 ? axis : 0];
    if (reach[axis] < 0 || reach[axis] > kLongestReach)
      fail("sample: the reach is {}; it may be 0 to {}", reach[axis], kLongestReach);
  }
  return reach;
}

}  // namespace

// A constant's graph never grows, so threads may share it.
std::shared_ptr<Graph> home_of(std::span<const Expr> operands) {
  const Expr& first = *std::ranges::max_element(operands, {}, variation_of);
  return variation_of(first) == Varies::never ? std::make_shared<Graph>() : internals(first).first;
}

Term term_in(Graph& graph, const Expr& number) {
  const auto [own, term] = internals(number);
  if (own.get() == &graph) return term;
  if (variation_of(number) == Varies::by_data)
    fail("an element of one stencil is used in another; return it, and pass the field");
  const Node& real = (*own)[term.real];
  if (real.opcode == Opcode::constant && term.imaginary == kNoId)
    return {term.typing, graph.add(real)};
  const std::vector<Id> parts = graph.copy(*own, std::array{term.real, term.imaginary});
  return {term.typing, parts[0], parts[1]};
}

Trace::Trace(const std::vector<Source>& sources) {
  for (const Source source : sources) add(source);
}

Neighbours Trace::add(Source source) {
  sources_.push_back(source);
  return arguments_.emplace_back(graph_, arguments_.size(), source.type, source.rank);
}

Formula Trace::finish(std::span<const Expr> results) const {
  std::vector<Result> given;
  for (const Expr& result : results) given.push_back(result_of(*graph_, term_in(*graph_, result)));
  return {*graph_, sources_, given};
}

Varies variation_of(const Expr& number) {
  const auto [graph, term] = internals(number);
  return std::max((*graph)[term.real].varies,
                  term.imaginary == kNoId ? Varies::never : (*graph)[term.imaginary].varies);
}

std::vector<std::byte> element_from(const Expr& number, DType type, std::string_view what) {
  if (variation_of(number) != Varies::never) fail("{} must be a constant", what);
  Graph graph;
  const Term given =
      astype(graph, term_in(graph, number), is_complex(type) ? DType::complex128 : number.dtype());
  std::vector<std::byte> bytes(bytes_of(type));
  for (int part = 0; const Id id : {given.real, given.imaginary}) {
    if (id == kNoId) continue;
    const bool is_kept = part == 0 || is_complex(type);
    const Number kept =
        is_kept ? convert(graph[id].value, graph[id].type, part_of(type)) : Number{};
    const long double before = exact(graph[id].value, graph[id].type);
    const long double after = exact(kept, part_of(type));
    const bool rounds = is_kept && detail::is_inexact(type);
    if (rounds ? std::isinf(after) != std::isinf(before) : after != before)
      fail("{} has the value {}, which does not fit in {}", what, before, name_of(type));
    if (is_kept) store(kept, part_of(type), &bytes[part++ * bytes_of(part_of(type))]);
  }
  return bytes;
}

int checked_axis(int axis, int rank, std::string_view user) {
  if (axis < -rank || axis >= rank) fail("{}: there is no axis {} among {}", user, axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace formula

using formula::Opcode;

Expr::Expr(const Size& size) : Expr(formula::from_size(internals(size))) {}
Expr::Expr(detail::StepRead /*step*/) : Expr(formula::from_place(Opcode::step, 0)) {}

Expr Expr::constant(DType given, const void* value, detail::Typing typing) {
  const auto graph = std::make_shared<formula::Graph>();
  const DType part = detail::part_of(given);
  const auto load = [&](int number) {
    const auto* bytes = static_cast<const std::byte*>(value) + number * detail::bytes_of(part);
    const DType type = formula::working_type(typing.dtype);
    return formula::constant(*graph, type, convert(formula::load(bytes, part), part, type)).id;
  };
  const formula::Id real = load(0);
  return {graph, {typing, real, detail::is_complex(given) ? load(1) : formula::kNoId}};
}

Expr Expr::parameter(detail::Handle param, DType given, detail::Typing typing) {
  return formula::from_variable(internals(detail::value_of(param)), given, typing);
}

Expr Expr::astype(DType dtype) const {
  name_of(dtype);  // refuses a value that names none
  const auto graph = formula::home_of({this, 1});
  return {graph, formula::astype(*graph, formula::term_in(*graph, *this), dtype)};
}

Expr variable(const Expr& number) {
  if (formula::variation_of(number) != formula::Varies::never) return number;
  const auto graph = std::make_shared<formula::Graph>();
  auto [own, term] = internals(number);
  for (formula::Id* part : {&term.real, &term.imaginary}) {
    if (*part == formula::kNoId) continue;
    const formula::Node& constant = (*own)[*part];
    *part = graph->add({.opcode = Opcode::passed, .type = constant.type, .value = constant.value});
  }
  return {graph, term};
}

ExprOf<std::int64_t> index(int axis) { return formula::from_place(Opcode::index, axis); }

Neighbours::Neighbours(const std::shared_ptr<formula::Graph>& graph, int source, DType dtype,
                       int rank)
    : Expr(formula::from_leaf(graph, {Opcode::tap, dtype, 0, source}, dtype, {dtype})),
      source_(source),
      rank_(rank) {}

Expr Neighbours::operator()(std::span<const int> offsets) const {
  if (std::ssize(offsets) != rank_) {
    fail("the field has {} axes, but {} offsets are given; give one offset an axis", rank_,
         offsets.size());
  }
  formula::Node tap{Opcode::tap, dtype(), 0, source_};
  for (int axis = 0; const int offset : offsets) {
    if (offset < -graph::kMaxOffset || offset > graph::kMaxOffset)
      fail("the offset {} is beyond the limit of {} either way", offset, graph::kMaxOffset);
    tap.offsets[axis++] = offset;
  }
  return formula::from_leaf(internals(*this).first, tap, dtype(), {dtype()});
}

Expr Neighbours::along(int axis, int offset) const {
  std::vector<int> offsets(rank_);
  offsets[formula::checked_axis(axis, rank_, "along")] = offset;
  return (*this)(offsets);
}

Expr Neighbours::at(std::span<const Expr> indices) const {
  if (std::ssize(indices) != rank_) {
    fail("the field has {} axes, but {} indices are given; give one index an axis", rank_,
         indices.size());
  }
  if (rank_ == 0) return *this;
  const auto graph = internals(*this).first;
  formula::Node gather{Opcode::gather, dtype(), 0, source_};
  DType type = DType::int32;  // which is faster, where it will do
  for (const Expr& given : indices) {
    if (!detail::is_integer(given.dtype()))
      fail("an index is {}, not an integer; convert it with astype", name_of(given.dtype()));
    if (!formula::holds_all(type, given.dtype())) type = DType::int64;
  }
  for (int axis = 0; const Expr& given : indices)
    gather.operands[axis++] = formula::astype(*graph, formula::term_in(*graph, given), type).real;
  return formula::from_leaf(graph, gather, dtype(), {dtype()});
}

Expr Neighbours::sample(std::span<const Expr> coordinates, const Sampling& sampling) const {
  if (std::ssize(coordinates) != rank_) {
    fail("sample: the field has {} axes, but {} coordinates are given; give one an axis", rank_,
         coordinates.size());
  }
  const int order = sampling.order;
  if (order != 0 && order != 1 && order != 3)
    fail("sample: the order is {}; it may be 0, 1 or 3", order);
  const DType type =
      order == 0 || detail::is_inexact(dtype()) ? dtype() : promote_types(dtype(), DType::float32);
  if (rank_ == 0) return astype(type);
  const auto graph = internals(*this).first;
  formula::Node node{.opcode = Opcode::sample,
                     .type = type,
                     .number = source_,
                     .offsets = formula::reach_from(sampling.reach, rank_),
                     .value = {static_cast<std::uint64_t>(order)}};
  for (int axis = 0; const Expr& given : coordinates)
    node.operands[axis++] = formula::coordinate_from(*graph, formula::term_in(*graph, given));
  return formula::from_leaf(graph, node,
                            detail::is_complex(type) ? type : formula::working_type(type), {type});
}

Expr detail::apply(Ufunc ufunc, std::span<const Expr> operands) {
  if (operands.empty()) fail("{} has no operand", traits_of(ufunc).name);
  const auto graph = formula::home_of(operands);
  std::vector<Term> terms;
  for (const Expr& operand : operands) terms.push_back(formula::term_in(*graph, operand));
  return {graph, formula::apply(*graph, ufunc, terms)};
}

}  // namespace headrace
