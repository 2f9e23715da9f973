#pragma once

#include "execute/chunks/route.hpp"

namespace headrace::execute {

/// Completes a route with the fields that it keeps in host memory. Those whose lifetimes do not
/// meet share it.
void place_spills(const Problem& problem, Route& route);

}  // namespace headrace::execute
