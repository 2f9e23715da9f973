// Text for loops over windows that are too large to be written out.
#pragma once

#include <string>
#include <string_view>

#include "filters/window.hpp"

namespace headrace::filters {

/// A loop that runs `statement` for each tap, in order. There `tap` is its number, and `v(shift)`
/// the element that lies `shift` beyond it along `axis`.
std::string for_each_tap(const Taps& taps, int rank, std::string_view statement, int axis = 0);

/// Defines `kWeights`, with the real parts as that type.
std::string table_of_weights(const Taps& taps, std::string_view type);

/// The taps' bounds, and the centre.
std::vector<Bounds> window_of(const Taps& taps, int rank);

}  // namespace headrace::filters
