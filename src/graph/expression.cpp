#include "graph/expression.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace::graph {
namespace {

std::optional<std::int64_t> apply_operator(Expression::Op op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (op) {
    case Expression::Op::add:
      if (__builtin_add_overflow(a, b, &result)) return std::nullopt;
      return result;
    case Expression::Op::subtract:
      if (__builtin_sub_overflow(a, b, &result)) return std::nullopt;
      return result;
    case Expression::Op::multiply:
      if (__builtin_mul_overflow(a, b, &result)) return std::nullopt;
      return result;
    case Expression::Op::divide:
      if (b == 0 || a == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
      return floor_div(a, b);
    case Expression::Op::min:
      return std::min(a, b);
    case Expression::Op::max:
      return std::max(a, b);
    default:
      fail<InternalError>("a size expression has a leaf where an operator belongs");
  }
}

}  // namespace

ExpressionPtr combine(Expression::Op op, ExpressionPtr left, ExpressionPtr right) {
  const int terms = left->terms + right->terms;
  if (terms > kMaxExpressionTerms) {
    fail("a size expression has more than {} terms", kMaxExpressionTerms);
  }
  return std::make_shared<Expression>(
      Expression{.op = op, .left = std::move(left), .right = std::move(right), .terms = terms});
}

std::optional<std::int64_t> constant_value(const Expression& expression) {
  bool constant = true;
  for_each_variable(expression, [&](const Expression& /*variable*/) { constant = false; });
  return constant ? evaluate(expression, {}, {}) : std::nullopt;
}

void for_each_variable(const Expression& expression,
                       const std::function<void(const Expression&)>& visit) {
  if (expression.left) {
    for_each_variable(*expression.left, visit);
    for_each_variable(*expression.right, visit);
  } else if (expression.op != Expression::Op::constant) {
    visit(expression);
  }
}

std::optional<std::int64_t> evaluate(const Expression& expression, std::span<const Extents> extents,
                                     std::span<const std::int64_t> integers) {
  switch (expression.op) {
    case Expression::Op::constant:
      return expression.value;
    case Expression::Op::extent:
      return extents[expression.handle.index][expression.value];
    case Expression::Op::param:
      return integers[expression.handle.index];
    default: {
      const auto left = evaluate(*expression.left, extents, integers);
      const auto right = evaluate(*expression.right, extents, integers);
      return left && right ? apply_operator(expression.op, *left, *right) : std::nullopt;
    }
  }
}

}  // namespace headrace::graph
