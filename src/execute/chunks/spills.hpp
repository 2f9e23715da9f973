#pragma once

#include "execute/chunks/out_of_core_plan.hpp"

namespace headrace::execute {

/// Completes an out-of-core plan with the fields that it keeps in host memory. Those whose
/// lifetimes do not meet share it.
void place_spills(const ChunkedFrame& problem, OutOfCorePlan& out_of_core);

}  // namespace headrace::execute
