// The one sum of weighted neighbours behind the linear filters.
#pragma once

#include <optional>

#include "filters/window.hpp"

namespace headrace::filters {

class WeightedSum {
 public:
  WeightedSum(Taps taps, DType input, DType output, std::complex<double> cval);

  /// In which it is added up.
  DType working() const { return working_; }
  /// Converted to the output's type. Only the taps within `radius` count, which a kernel is told at
  /// run time; those beyond come in opposite pairs, on one axis.
  Expr of(const Neighbours& input, std::optional<int> radius = {}) const;
  /// The same as a stage.
  AnyField of(const AnyField& input, Edge edge, const std::string& name,
              std::optional<int> radius = {}) const;

 private:
  Expr weight_of(const Tap& tap) const;
  AnyField by_loop(const Bordered<>& input, const std::string& name) const;

  Taps taps_;
  DType output_;
  std::complex<double> cval_;
  /// The weights are small integers.
  bool is_whole_;
  DType working_;
};

/// The result's type. It must be complex if the input or the weights are.
DType linear_output(const AnyField& input, const Options& options,
                    bool has_complex_weights = false);

}  // namespace headrace::filters
