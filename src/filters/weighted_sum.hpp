// The one sum of weighted neighbours behind the linear filters.
#pragma once

#include <optional>

#include "filters/window.hpp"

namespace headrace::filters {

/// Of a line whose taps come in opposite pairs. Only those within `actual` count. A kernel is told
/// that at run time, and serves any from `least` up.
struct Radius {
  int actual;
  int least;
};

class WeightedSum {
 public:
  WeightedSum(Taps taps, DType input, DType output, std::complex<double> cval);

  /// In which it is added up.
  DType working() const { return working_; }
  /// Converted to the output's type.
  Expr of(const Neighbours& input, std::optional<Radius> radius = {}) const;
  /// The same as a stage.
  AnyField of(const AnyField& input, Edge edge, const std::string& name,
              std::optional<Radius> radius = {}) const;

 private:
  Expr weight_of(const Tap& tap) const;

  Taps taps_;
  DType output_;
  std::complex<double> cval_;
  bool may_meet_nan_;
  /// The weights are small integers.
  bool is_whole_;
  DType working_;
};

/// The result's type. It must be complex if the input or the weights are.
DType linear_output(const AnyField& input, const Options& options,
                    bool has_complex_weights = false);

}  // namespace headrace::filters
