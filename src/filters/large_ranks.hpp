// The value of one rank in a window that is too large for a selection network.
#pragma once

#include "filters/window.hpp"

namespace headrace::filters {

/// For 8-bit integers: a histogram that slides along an axis. Follows Huang, Yang and Tang, "A fast
/// two-dimensional median filtering algorithm".
AnyField rank_by_histogram(const Bordered<>& field, const Taps& taps, int rank);

/// For other integers, and floats of 32 or 64 bits: halves the range of values until one is left.
AnyField rank_by_bisection(const Bordered<>& field, const Taps& taps, int rank);

}  // namespace headrace::filters
