#pragma once

#include <headrace/expr.hpp>

namespace headrace {

/// The same number, but a constant is passed to the kernel instead of being compiled in. So
/// formulas that differ only in such values share a kernel. Equal values are passed once.
Expr variable(const Expr& number);

}  // namespace headrace
