// The game of Life in three dimensions.
#pragma once

#include <cstdint>
#include <string_view>

#include <headrace/pipeline.hpp>

#include "cell/stages.hpp"

namespace cell {

/// Bays's notation: the least and most neighbours with which a cell survives, then with which one
/// is born. Four digits, as "4555", or four numbers with commas, as "10,21,10,21".
Rule parse_rule(std::string_view text);

/// Input "cells" and output "result" are uint8 volumes of 0 and 1. `rule` and `steps` are the
/// defaults of parameters with those names. `Edge::constant` surrounds the volume with dead cells.
headrace::Pipeline pipeline(const Rule& rule, std::int64_t steps,
                            headrace::Edge edge = headrace::Edge::constant);

}  // namespace cell
