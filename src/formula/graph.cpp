#include "formula/graph.hpp"

#include <algorithm>
#include <unordered_set>

#include "formula/evaluate.hpp"
#include "graph/fail.hpp"

namespace headrace::formula {
namespace {

Varies own_variation(const Node& node) {
  if (node.reads()) return Varies::by_data;
  if (node.opcode == Opcode::passed) return Varies::by_run;
  if (node.opcode == Opcode::index || node.opcode == Opcode::step || node.opcode >= Opcode::require)
    return Varies::by_place;
  return node.opcode == Opcode::variable ? Varies::by_run : Varies::never;
}

/// An operand that has the node's value, bit for bit, or else `kNoId`.
Id equal_operand(Graph& graph, const Node& node) {
  const Value a{&graph, node.operands[0]};
  const Value b{&graph, node.operands[1]};
  switch (node.opcode) {
    case Opcode::cast:
      return a.type() == node.type ? a.id : kNoId;
    case Opcode::negate:
    case Opcode::bit_not:
      return a.node().opcode == node.opcode ? a.node().operands[0] : kNoId;
    case Opcode::add:
    case Opcode::bit_or:
    case Opcode::bit_xor:
      if (is_float(node.type)) return kNoId;  // -0 + 0 is 0
      return a.is(0) ? b.id : b.is(0) ? a.id : kNoId;
    case Opcode::shift_left:
    case Opcode::shift_right:
      return b.is(0) ? a.id : kNoId;
    case Opcode::multiply:
      return a.is(1) ? b.id : b.is(1) ? a.id : kNoId;
    case Opcode::divide:
      return b.is(1) ? a.id : kNoId;
    case Opcode::minimum:
    case Opcode::maximum:
      return a.id == b.id ? a.id : kNoId;
    case Opcode::select:
      if (a.is_constant()) return node.operands[a.is(0) ? 2 : 1];
      return b.id == node.operands[2] ? b.id : kNoId;
    case Opcode::require:
      return b.is(1) ? a.id : kNoId;
    default:
      return kNoId;
  }
}

}  // namespace

bool same_expression(const graph::Expression& a, const graph::Expression& b) {
  return a.op == b.op && a.value == b.value && a.handle.pipeline == b.handle.pipeline &&
         a.handle.index == b.handle.index &&
         (!a.left || (same_expression(*a.left, *b.left) && same_expression(*a.right, *b.right)));
}

std::span<const Id> Node::inputs() const {
  return {operands.begin(), std::ranges::find(operands, kNoId)};
}

Node Node::with(const std::vector<Id>& copies) const {
  Node node = *this;
  for (Id& operand : node.operands) operand = operand == kNoId ? kNoId : copies[operand];
  return node;
}

std::size_t Graph::Hash::operator()(const Node& node) const {
  std::uint64_t hash = node.value.bits;
  const auto mix = [&](int word) {
    hash = (hash ^ static_cast<std::uint32_t>(word)) * 0x9E37'79B9'7F4A'7C15;
    hash ^= hash >> 29U;
  };
  mix(static_cast<int>(node.opcode) + 32 * static_cast<int>(node.type) + 512 * node.part);
  mix(node.number);
  std::ranges::for_each(node.opcode == Opcode::tap ? node.offsets : node.operands, mix);
  return hash;
}

Id Graph::add(Node node) {
  // A cast that loses nothing need not come before another.
  while (node.opcode == Opcode::cast && nodes_[node.operands[0]].opcode == Opcode::cast) {
    const Node& inner = nodes_[node.operands[0]];
    const DType first = nodes_[inner.operands[0]].type;
    if (!holds_all(inner.type, first) || (is_float(inner.type) && !is_float(first))) break;
    node.operands[0] = inner.operands[0];
  }
  if (const Id same = equal_operand(*this, node); same != kNoId) return same;

  node.varies = own_variation(node);
  std::array<Number, graph::kAxes> values{};
  for (std::size_t index = 0; const Id operand : node.inputs()) {
    node.varies = std::max(node.varies, nodes_[operand].varies);
    values[index++] = nodes_[operand].value;
  }
  if (node.varies == Varies::never && node.opcode != Opcode::constant) {
    node = {.opcode = Opcode::constant,
            .type = node.type,
            .value = compute(node, nodes_[node.operands[0]].type, values)};
  }
  if (const auto found = ids_.find(node); found != ids_.end()) return found->second;
  if (size() == kMaxNodes) {
    fail(
        "the formula has over a million operations; split it into stages, repeat steps by "
        "iterate, or write a functor with a loop");
  }
  ids_.emplace(node, size());
  nodes_.push_back(node);
  return size() - 1;
}

int Graph::add_variable(const graph::ExpressionPtr& variable) {
  const auto found = std::ranges::find_if(
      variables_, [&](const auto& known) { return same_expression(*known, *variable); });
  const auto number = static_cast<int>(found - variables_.begin());
  if (found == variables_.end()) variables_.push_back(variable);
  return number;
}

std::vector<Id> Graph::needed_by(std::span<const Id> roots,
                                 const std::function<bool(Id)>& is_given) const {
  std::unordered_set<Id> seen;
  std::vector<Id> needed;
  const auto visit = [&](Id id) {
    if (id != kNoId && seen.insert(id).second) needed.push_back(id);
  };
  std::ranges::for_each(roots, visit);
  for (std::size_t next = 0; next < needed.size(); ++next) {
    if (!is_given || !is_given(needed[next]))
      std::ranges::for_each(nodes_[needed[next]].inputs(), visit);
  }
  std::ranges::sort(needed);
  return needed;
}

std::vector<Id> Graph::copy(const Graph& from, std::span<const Id> roots,
                            const Substitute& substitute) {
  std::unordered_map<Id, Id> copies{{kNoId, kNoId}};
  const auto is_given = [&](Id id) {
    const Id stand_in = substitute ? substitute(id) : kNoId;
    if (stand_in != kNoId) copies.emplace(id, stand_in);
    return stand_in != kNoId;
  };
  for (const Id id : from.needed_by(roots, is_given)) {
    if (copies.contains(id)) continue;
    Node node = from[id];
    for (Id& operand : node.operands) operand = copies.at(operand);
    if (node.opcode == Opcode::variable) node.number = add_variable(from.variables_[node.number]);
    copies.emplace(id, add(node));
  }
  std::vector<Id> results;
  for (const Id root : roots) results.push_back(copies.at(root));
  return results;
}

bool Value::is(double number) const {
  return is_constant() && convert(node().value, type(), DType::float64).real() == number;
}

Value Value::like(double number) const {
  return constant(*graph, type(), convert(Number::of(number), DType::float64, type()));
}

Value Value::to(DType other) const {
  return {graph, graph->add({Opcode::cast, other, 0, 0, {id, kNoId, kNoId, kNoId}})};
}

Value constant(Graph& graph, DType type, Number value) {
  return {&graph, graph.add({.opcode = Opcode::constant, .type = type, .value = value})};
}

Value operation(Opcode opcode, Value a, Value b) {
  const bool compares = opcode >= Opcode::less && opcode <= Opcode::equal;
  const DType type = compares ? DType::boolean : a.type();
  return {a.graph, a.graph->add({opcode, type, 0, 0, {a.id, b.id, kNoId, kNoId}})};
}

Value call(detail::Ufunc function, Value a, Value b) {
  const auto number = static_cast<int>(function);
  return {a.graph, a.graph->add({Opcode::call, a.type(), 0, number, {a.id, b.id, kNoId, kNoId}})};
}

Value call(detail::Ufunc function, Value a) { return call(function, a, {a.graph, kNoId}); }

Value select(Value condition, Value yes, Value no) {
  return {yes.graph,
          yes.graph->add({Opcode::select, yes.type(), 0, 0, {condition.id, yes.id, no.id, kNoId}})};
}

Value lesser(Value a, Value b) { return operation(Opcode::minimum, a, b); }
Value larger(Value a, Value b) { return operation(Opcode::maximum, a, b); }
Value shifted_left(Value a, int bits) { return operation(Opcode::shift_left, a, a.like(bits)); }
Value shifted_right(Value a, int bits) { return operation(Opcode::shift_right, a, a.like(bits)); }

Value required(Value value, Value condition, Value fault) {
  const Node node{Opcode::require, value.type(), 0, 0, {value.id, condition.id, fault.id, kNoId}};
  return {value.graph, value.graph->add(node)};
}

Value leaf(Graph& graph, Opcode opcode, DType type, int number) {
  return {&graph, graph.add({opcode, type, 0, number})};
}

Value operator-(Value a) { return operation(Opcode::negate, a, {a.graph, kNoId}); }
Value operator~(Value a) { return operation(Opcode::bit_not, a, {a.graph, kNoId}); }

}  // namespace headrace::formula
