#include <algorithm>

#include "walker.hpp"

namespace headrace::translate {
namespace {

std::string host_type(CXType type) { return unqualified(integer_type(type)); }

/// The exact result of arithmetic, as `type` holds it.
Number wrapped(Number number, CXType type) {
  const long size = clang_Type_getSizeOf(type);
  if (!number || !is_integer(type)) return std::nullopt;
  if (size == sizeof(long)) return number;
  const bool is_bool = integer_type(type).kind == CXType_Bool;
  const long constant = number->constant().value_or(-1);
  if (constant >= 0 && constant < (is_bool ? 2 : 1L << (8 * size - 1))) return number;
  if (is_invariant(number)) {
    return invariant_number(is_bool ? fmt::format("{} != 0", number->text())
                                    : fmt::format("({})({})", host_type(type), number->text()));
  }
  number->wraps = true;
  return size == 4 ? number : std::nullopt;
}

}  // namespace

Value advanced(Value pointer, CXType element, std::string_view sign, const Value& count) {
  Number size = Affine(std::max<long>(clang_Type_getSizeOf(element), 1));
  if (is_variable_length(element)) size = pointer.sizes.empty() ? std::nullopt : pointer.sizes[0];
  if (pointer.span == 0)
    pointer.number = arithmetic(pointer.number, sign, arithmetic(count.number, "*", size));
  if (pointer.is_resolved && count.number != Affine()) pointer.moved_within = pointer.targets;
  pointer.totals.insert(count.totals.begin(), count.totals.end());
  return pointer;
}

Number as_type(const Number& number, CXType from, CXType to) {
  if (!is_integer(from) || !is_integer(to)) return std::nullopt;
  const long growth = clang_Type_getSizeOf(to) - clang_Type_getSizeOf(from);
  const bool keeps = integer_type(from).kind == integer_type(to).kind ||
                     (growth > 0 && (is_unsigned(from) || !is_unsigned(to)));
  return keeps ? number : wrapped(number, to);
}

Value Walker::operate(const Value& left, CXType left_type, std::string_view operation,
                      const Value& right, CXType right_type, CXType result) {
  if (is_indexable(result)) {
    return is_indexable(left_type) ? advanced(left, element_of(left_type), operation, right)
                                   : advanced(right, element_of(right_type), operation, left);
  }
  Value value{.totals = totals_after(left, operation, right)};
  if (!is_integer(left_type) || !is_integer(right_type)) return value;
  const long shift = right.number ? right.number->constant().value_or(-1) : -1;
  if (is_one_of(operation, "+ - *")) {
    value.number = arithmetic(left.number, operation, right.number);
  } else if (operation == "<<" && shift >= 0 && shift < 62) {
    value.number = arithmetic(left.number, "*", Affine(1L << shift));
  } else {
    const bool mixed = is_one_of(operation, "&& || << >>");
    const std::string type = mixed && !is_unsigned(left_type) ? "long" : host_type(left_type);
    value.number = opaque(left.number, operation, right.number, type);
  }
  // Signed arithmetic does not overflow.
  if (is_unsigned(result) && result.kind != CXType_Bool)
    value.number = wrapped(value.number, result);
  return value;
}

Outcome Walker::unary(const Node& node) {
  const Node& operand = *node.children[0];
  const std::string_view operation = unit_.operation(node);
  Outcome outcome = evaluate(operand);
  if (operation == "__extension__") return outcome;
  if (operation.starts_with("__") && outcome.place)
    return {.place = Place{loosened(*outcome.place), node.type, false}};
  if (operation == "&") {
    if (!outcome.place) unit_.refuse(node, "the address of a listed array cannot be translated");
    const CXCursorKind kind = operand.bare().kind;
    if ((kind == CXCursor_DeclRefExpr || kind == CXCursor_CallExpr) &&
        operand.type.kind != CXType_Record && outcome.place->pointer.is_resolved &&
        may_point_into_listed(outcome.place->pointer)) {
      unit_.refuse(node, "take the address of the array's element itself, not of a reference");
    }
    Value pointer = outcome.place->pointer;
    pointer.sizes.resize(is_variable_length(operand.type) ? 0 : pointer.sizes.size());
    return {pointer};
  }
  const Value value = load(outcome, operand);
  if (operation == "*") return {.place = follow(value, element_of(operand.type), node)};
  if (operation == "++" || operation == "--") {
    const CXType type = operand.type;
    Value next = operate(value, type, operation.substr(1), {Affine(1)}, type, type);
    if (is_integer(type) && clang_Type_getSizeOf(type) < 4) next.number.reset();
    store(outcome, next, node);
    return {operand.range.begin == node.range.begin ? value : next, outcome.place};
  }
  if (operation == "+") return {value};
  const Value constant{Affine(operation == "~" ? -1 : 0)};
  Value result = operate(constant, operand.type, operation == "!" ? "==" : "-", value, operand.type,
                         node.type);
  if (!result.totals.empty() && operation == "!") result.totals = value.totals;
  return {result};
}

Outcome Walker::binary(const Node& node) {
  const Node& left = *node.children[0];
  const Node& right = *node.children[1];
  std::string_view operation = unit_.operation(node);
  if (operation == "and" || operation == "or") operation = operation == "or" ? "||" : "&&";
  if (operation == ",") {
    evaluate(left);
    return evaluate(right);
  }
  if (is_one_of(operation, ".* ->*") || is_word(operation))
    unit_.refuse(node, "the operator '{}' cannot be translated", operation);
  if (operation == "=" || node.kind == CXCursor_CompoundAssignOperator) {
    Value value = load(right);
    const Outcome target = evaluate(left);
    if (operation != "=") {
      operation.remove_suffix(1);
      value = operate(load(target, left), left.type, operation, value, right.type, left.type);
      const bool exact = left.type.kind == right.type.kind ||
                         (is_one_of(operation, "+ - *") && clang_Type_getSizeOf(left.type) == 8);
      if (is_integer(left.type) && (!exact || clang_Type_getSizeOf(left.type) < 4))
        value.number.reset();
    }
    store(target, value, node);
    return {value, target.place};
  }
  const Value first = load(left);
  Value second;
  if (operation == "&&" || operation == "||") {
    perhaps(first, [&] { second = load(right); });
  } else {
    second = load(right);
  }
  if (!first.targets.empty() && !second.targets.empty() && first.targets != second.targets &&
      !is_one_of(operation, "&& ||")) {
    unit_.refuse(node, "pointers into different arrays cannot be compared on a device");
  }
  return {operate(first, left.type, operation, second, right.type, node.type)};
}

Outcome Walker::conditional(const Node& node) {
  const Value condition = load(*node.children[0]);
  std::vector<Outcome> sides;
  for (const Node* side : {node.children[1], node.children[2]}) {
    perhaps(condition, [&] {
      Outcome& own = sides.emplace_back(evaluate(*side));
      own.value = load(own, *side);
    });
  }
  const Value& yes = *sides[0].value;
  const Value& no = *sides[1].value;
  Outcome both{either(yes, no)};
  both.value->totals.insert(condition.totals.begin(), condition.totals.end());
  if (is_integer(node.type) && is_invariant(condition.number) && is_invariant(yes.number) &&
      is_invariant(no.number)) {
    both.value->number = invariant_number(fmt::format(
        "({}) != 0 ? {} : {}", condition.number->text(), yes.number->text(), no.number->text()));
  }
  if (sides[0].place && sides[1].place && !is_indexable(node.type)) {
    both.place = {either(sides[0].place->pointer, sides[1].place->pointer), node.type, false};
  }
  return both;
}

}  // namespace headrace::translate
