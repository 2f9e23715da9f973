// Weighted sums of neighbours.
#pragma once

#include <headrace/filters/arguments.hpp>

namespace headrace::filters {

AnyField laplace(const AnyField& input, const Options& options = {});

}  // namespace headrace::filters
