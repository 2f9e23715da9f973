// The least or greatest value in a window of any form.
#pragma once

#include "filters/window.hpp"

namespace headrace::filters {

enum class Extreme { least, greatest };

/// There is at least one tap. Their weights do not count.
AnyField extreme_of(const Bordered<>& field, const Taps& taps, Extreme extreme);

/// Erodes or dilates as SciPy does. `reflects` turns the footprint about its centre.
AnyField extreme_filter(const AnyField& input, const Footprint& footprint, const Options& options,
                        Extreme extreme, bool reflects = false);

}  // namespace headrace::filters
