// The temperature of a chip over time, as in Rodinia's HotSpot.
#pragma once

#include <cstdint>

#include <headrace/pipeline.hpp>

#include "hotspot/stages.hpp"

namespace hotspot {

/// Inputs "temp" and "power" and output "result" are float grids. The arguments are the defaults
/// of the parameters "model" and "steps".
headrace::Pipeline pipeline(const Conduct& model, std::int64_t steps);

}  // namespace hotspot
