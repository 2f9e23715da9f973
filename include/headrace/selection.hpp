#pragma once

#include <vector>

#include <headrace/expr.hpp>

namespace headrace {

/// The value of that rank among all, from 0 for the least; NaN if any is. Each group is sorted by
/// itself, so neighbouring elements share that work if the groups are a window's columns.
Expr nth_element(const std::vector<std::vector<Expr>>& groups, int rank);

}  // namespace headrace
