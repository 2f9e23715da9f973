// A filter from the caller's formula.
#pragma once

#include <headrace/filters/rank.hpp>

namespace headrace::filters {

/// `function` is called once, on the window's values as symbolic doubles, in C order.
AnyField generic_filter(const AnyField& input,
                        const std::function<Expr(std::span<const Expr>)>& function,
                        const Footprint& footprint, const Options& options = {});

/// Its parts, for a binding that traces the function itself.
class GenericFilter {
 public:
  GenericFilter(const AnyField& input, const Footprint& footprint, const Options& options);

  /// How the input, as doubles, is read.
  Edge edge() const { return edge_; }
  double fill() const { return fill_; }
  std::vector<Expr> values(const Neighbours& doubles) const;
  /// From what the function gives.
  Expr result(const Expr& value) const;

 private:
  std::vector<std::vector<int>> offsets_;
  Edge edge_;
  double fill_;
  DType output_;
};

}  // namespace headrace::filters
