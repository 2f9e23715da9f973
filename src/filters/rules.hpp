// SciPy's rules for arguments and results, which all the filters share.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>
#include <vector>

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

using Refusal = ArgumentError::Kind;

template <class... Values>
[[noreturn]] void refuse(Refusal kind, fmt::format_string<Values...> message, Values&&... values) {
  throw ArgumentError(kind, fmt::format(message, std::forward<Values>(values)...));
}

/// These count from the first axis.
int axis_of(const AnyField& input, int axis);
std::vector<int> axes_of(const AnyField& input, const Axes& axes);

/// `name` is the argument's.
void require_real(DType dtype, std::string_view name);

/// As a filter reads it. Interpolation has other rules for `constant` and `wrap`.
Edge edge_of(Mode mode);

/// As C converts: a float is cut towards zero, and wraps if it is beyond an integer's range.
Expr converted(const Expr& value, DType dtype);
AnyField converted(const AnyField& field, DType dtype);

}  // namespace headrace::filters
