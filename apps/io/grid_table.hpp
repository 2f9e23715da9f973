// Tells a grid from a table that holds other numbers too.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/array.hpp"

namespace io {

/// Says which rows or columns look like labels, coordinates or sums, if any do. `titles` has one
/// for each column, or is empty.
std::optional<std::string> find_foreign_numbers(const Array<float>& table,
                                                std::span<const std::string> titles);

}  // namespace io
