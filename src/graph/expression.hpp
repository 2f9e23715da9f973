// Integer expressions that are evaluated when a program runs.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include <headrace/field.hpp>

#include "graph/region.hpp"

namespace headrace::graph {

struct Expression;
using ExpressionPtr = std::shared_ptr<const Expression>;

struct Expression {
  enum class Op { constant, extent, param, add, subtract, multiply, divide, min, max };

  Op op = Op::constant;
  std::int64_t value = 0;   // the constant, or the extent's axis
  detail::Handle handle{};  // the field or parameter
  ExpressionPtr left{};
  ExpressionPtr right{};
  int terms = 1;
};

ExpressionPtr combine(Expression::Op op, ExpressionPtr left, ExpressionPtr right);

/// The value of an expression with no variable in it.
std::optional<std::int64_t> constant_value(const Expression& expression);

/// Calls `visit` with each extent and parameter in `expression`.
void for_each_variable(const Expression& expression,
                       const std::function<void(const Expression&)>& visit);

/// Empty on overflow or division by zero. `extents` is by field and `integers` by parameter.
std::optional<std::int64_t> evaluate(const Expression& expression, std::span<const Extents> extents,
                                     std::span<const std::int64_t> integers);

}  // namespace headrace::graph
