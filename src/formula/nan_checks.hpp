// A network of minima and maxima gives NaN if any value that enters it is. So it can use a CPU's
// plain instructions, which ignore that, and test each of those values once.
#pragma once

#include <map>
#include <vector>

#include "formula/formula.hpp"

namespace headrace::formula {

/// Of two floats that may both be NaN.
bool is_unchecked_extreme(const Graph& graph, Id id);

/// For each such node whose value leaves its network: the values that enter it since the last test.
std::map<Id, std::vector<Id>> nan_checks_of(const Formula& formula);

}  // namespace headrace::formula
