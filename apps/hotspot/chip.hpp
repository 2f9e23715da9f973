#pragma once

#include <cstdint>

#include "hotspot/stages.hpp"

namespace hotspot {

/// The defaults are Rodinia's.
struct Chip {
  double side = 0.016;                                           ///< metres
  double time_step = 0.001 / (3.0e6 / (0.5 * 0.0005 * 1.75e6));  ///< seconds
  double ambient = 80;
};

/// The coefficients for `chip` cut into a grid. Throws if they would make temperatures diverge.
Conduct discretise(const Chip& chip, std::int64_t rows, std::int64_t columns);

}  // namespace hotspot
