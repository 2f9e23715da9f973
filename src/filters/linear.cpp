#include <headrace/filters/linear.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"

namespace headrace::filters {

AnyField laplace(const AnyField& input, const Options& options) {
  const std::vector<int> axes = axes_of(input, options.axes);
  const std::vector<Mode> modes = options.mode.expanded(axes.size(), "mode");
  std::vector<Edge> edges(input.rank(), Edge::clamp);
  for (std::size_t index = 0; index < axes.size(); ++index)
    edges[axes[index]] = edge_of(modes[index]);
  const auto formula = [&](std::span<const Neighbours> given) {
    const Neighbours& a = given[0];
    Expr total = axes.empty() ? Expr(a) : Expr(0);
    for (const int axis : axes) total += a.along(axis, -1) + a.along(axis, 1) - 2 * a;
    return std::vector{converted(total, options.output.value_or(input.dtype()))};
  };
  return stencil(formula, {{input, edges, options.cval.real()}}, "laplace")[0];
}

}  // namespace headrace::filters
