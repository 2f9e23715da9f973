#pragma once

#include "transfer/array.hpp"

namespace headrace::execute {

/// Whether two arrays share a byte. Interleaved arrays that share none are told apart, unless
/// their strides are so irregular that the search gives up.
bool may_overlap(const transfer::Array& a, const transfer::Array& b);

/// False if each axis steps past all that the axes with smaller strides cover.
bool may_overlap_itself(const transfer::Array& array);

}  // namespace headrace::execute
