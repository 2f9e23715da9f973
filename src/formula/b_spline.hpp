// B-splines on whole numbers.
#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace headrace::formula {

/// As `spline_weights`.
std::vector<Value> weights_at(Value fraction, int order);

/// The weights of `spline_coefficient`, from the centre outwards.
std::vector<double> prefilter_weights(int order, DType type);

}  // namespace headrace::formula
