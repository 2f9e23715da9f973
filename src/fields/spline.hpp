// The coefficients of the cubic B-spline that passes through a field's elements.
#pragma once

#include <string>

#include "fields/broadcast.hpp"

namespace headrace::fields {

/// Whether a field repeats beyond such an edge, perhaps in reverse.
constexpr bool repeats_beyond(Edge edge) { return edge != Edge::clamp && edge != Edge::constant; }

/// Adds the stages for those of `values`, along the axes that have a bit in `axes`, from the first.
/// Beyond an edge that does not repeat, they are padded until the edge rule holds for them too.
Argument add_spline(const Argument& values, unsigned axes, const std::string& name,
                    detail::Origin origin);

}  // namespace headrace::fields
