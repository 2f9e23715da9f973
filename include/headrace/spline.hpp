// The two halves of interpolation by B-splines, for formulas. See Unser, "Splines: A Perfect Fit
// for Signal and Image Processing".
#pragma once

#include <vector>

#include <headrace/expr.hpp>

namespace headrace {

inline constexpr int kHighestSplineOrder = 5;

/// The element's coefficient in the spline that passes through `values` along `axis`, computed in
/// `type`. The usual recursive filter is cut off where its weights no longer count in that type, so
/// this is a window, which streams and fuses.
Expr spline_coefficient(const Neighbours& values, int axis, int order, DType type);

/// The weights of `order + 1` coefficients in a row, at a point that lies `fraction`, from 0 to 1,
/// past `(order - 1) / 2.0` elements after the first.
std::vector<Expr> spline_weights(const Expr& fraction, int order);

}  // namespace headrace
