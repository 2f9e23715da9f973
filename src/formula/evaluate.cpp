#include "formula/evaluate.hpp"

#include <cmath>

#include "formula/functions.hpp"
#include "graph/fail.hpp"

namespace headrace::formula {
namespace {

// A double has over twice a float's digits, so rounding its result gives what floats would.
double compute_real(const Node& node, double a, double b) {
  const auto ufunc = static_cast<detail::Ufunc>(node.number);
  switch (node.opcode) {
    case Opcode::negate:
      return -a;
    case Opcode::add:
      return a + b;
    case Opcode::subtract:
      return a - b;
    case Opcode::multiply:
      return a * b;
    case Opcode::divide:
      return a / b;
    case Opcode::minimum:
      return a < b || std::isnan(a) ? a : b;
    case Opcode::maximum:
      return a > b || std::isnan(a) ? a : b;
    default:
      if (ufunc == detail::Ufunc::nextafter && node.type == DType::float32)
        return std::nextafter(static_cast<float>(a), static_cast<float>(b));
      return math_function(ufunc)->compute(a, b);
  }
}

std::uint64_t divide_integers(const Node& node, Number a, Number b) {
  const bool quotient = node.opcode == Opcode::divide;
  if (b.bits == 0) return 0;
  if (!is_signed(node.type)) return quotient ? a.bits / b.bits : a.bits % b.bits;
  if (b.integer() == -1) return quotient ? 0 - a.bits : 0;
  return quotient ? a.integer() / b.integer() : a.integer() % b.integer();
}

std::uint64_t compute_integer(const Node& node, Number a, Number b) {
  // A branch that is not taken may shift by any count.
  const std::uint64_t count = b.bits % 64;
  switch (node.opcode) {
    case Opcode::negate:
      return 0 - a.bits;
    case Opcode::add:
      return a.bits + b.bits;
    case Opcode::subtract:
      return a.bits - b.bits;
    case Opcode::multiply:
      return a.bits * b.bits;
    case Opcode::minimum:
      return exact(a, node.type) < exact(b, node.type) ? a.bits : b.bits;
    case Opcode::maximum:
      return exact(a, node.type) > exact(b, node.type) ? a.bits : b.bits;
    case Opcode::bit_and:
      return a.bits & b.bits;
    case Opcode::bit_or:
      return a.bits | b.bits;
    case Opcode::bit_xor:
      return a.bits ^ b.bits;
    case Opcode::bit_not:
      return node.type == DType::boolean ? a.bits ^ 1U : ~a.bits;
    case Opcode::shift_left:
      return a.bits << count;
    case Opcode::shift_right:
      return is_signed(node.type) ? a.integer() >> count : a.bits >> count;
    default:
      return divide_integers(node, a, b);
  }
}

Number compute_in(const Graph& graph, const Node& node, std::span<const Number> values) {
  if (node.opcode == Opcode::constant || node.opcode == Opcode::passed) return node.value;
  std::array<Number, graph::kAxes> operands{};
  for (std::size_t index = 0; const Id operand : node.inputs()) operands[index++] = values[operand];
  return compute(node, graph[node.operands[0]].type, operands);
}

Number load_part(const void* bytes, const Node& node) {
  return load(static_cast<const std::byte*>(bytes) + node.part * bytes_of(node.type), node.type);
}

Number value_of(const Node& node, const graph::Expression& variable, const graph::Sizes& sizes,
                graph::Derivation::Parameters params) {
  if (variable.op == graph::Expression::Op::param) {
    const detail::Value& given = *params[variable.handle.index];
    if (!given.integer) return load_part(given.bytes.data(), node);
  }
  const auto value = graph::evaluate(variable, sizes.extents, sizes.integers);
  if (!value) fail("a size in a formula overflows or divides by zero");
  return {static_cast<std::uint64_t>(*value)};
}

}  // namespace

Number compute(const Node& node, DType from, const std::array<Number, graph::kAxes>& operands) {
  const Number a = operands[0];
  const Number b = operands[1];
  switch (node.opcode) {
    case Opcode::cast:
      return convert(a, from, node.type);
    case Opcode::select:
      return operands[a.bits != 0 ? 1 : 2];
    case Opcode::less:
      return {exact(a, from) < exact(b, from)};
    case Opcode::less_equal:
      return {exact(a, from) <= exact(b, from)};
    case Opcode::equal:
      return {exact(a, from) == exact(b, from)};
    default:
      if (!is_float(from)) return convert({compute_integer(node, a, b)}, DType::uint64, node.type);
      return convert(Number::of(compute_real(node, a.real(), b.real())), DType::float64, node.type);
  }
}

Uniforms::Uniforms(const Graph& from, std::span<const Id> roots)
    : roots_(graph_.copy(from, roots)) {}

void Uniforms::compute(const graph::Sizes& sizes, graph::Derivation::Parameters params,
                       std::span<const std::size_t> offsets, std::byte* bytes) const {
  thread_local std::vector<Number> values;
  values.resize(graph_.size());
  for (Id id = 0; id < graph_.size(); ++id) {
    const Node& node = graph_[id];
    values[id] = node.opcode == Opcode::variable
                     ? value_of(node, *graph_.variables()[node.number], sizes, params)
                     : compute_in(graph_, node, values);
  }
  for (std::size_t index = 0; index < roots_.size(); ++index)
    store(values[roots_[index]], graph_[roots_[index]].type, bytes + offsets[index]);
}

std::optional<int> interpret(const Formula& formula, const std::byte* functor,
                             const detail::Site& site, void* result, std::vector<Number>& values) {
  const Graph& graph = formula.graph;
  values.resize(graph.size());
  for (std::size_t index = 0; const Id member : formula.members)
    values[member] = load(functor + formula.member_layout.offsets[index++], graph[member].type);
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.varies == Varies::by_run) continue;
    if (node.reads()) {
      // Far enough to lie beyond any field, and near enough for the edge rules' arithmetic.
      constexpr std::int64_t kFarthest = std::int64_t{1} << 62;
      std::array<std::int64_t, graph::kAxes> place{};
      const int rank = formula.sources[node.number].rank;
      for (int axis = 0; axis < rank; ++axis) {
        place[axis] = node.opcode == Opcode::tap ? node.offsets[axis]
                                                 : std::clamp(values[node.operands[axis]].integer(),
                                                              -kFarthest, kFarthest);
      }
      values[id] = load_part(site.element(node.number, std::span(place).first(rank)), node);
    } else if (node.opcode == Opcode::index) {
      values[id] = {static_cast<std::uint64_t>(site.coordinate(node.number))};
    } else if (node.opcode == Opcode::step) {
      values[id] = {static_cast<std::uint64_t>(site.step())};
    } else if (node.opcode == Opcode::require) {
      if (values[node.operands[1]].bits == 0) return values[node.operands[2]].integer();
      values[id] = values[node.operands[0]];
    } else {
      values[id] = compute_in(graph, node, values);
    }
  }
  for (std::size_t index = 0; const auto& [type, parts] : formula.results) {
    std::byte* bytes = static_cast<std::byte*>(result) + formula.result_layout.offsets[index++];
    store(values[parts[0]], part_of(type), bytes);
    if (is_complex(type)) store(values[parts[1]], part_of(type), bytes + bytes_of(type) / 2);
  }
  return std::nullopt;
}

}  // namespace headrace::formula
