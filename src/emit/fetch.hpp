#pragma once

#include "emit/call.hpp"

namespace headrace::emit {

/// Reads from a buffer, or computes the element there and then if its stage is inlined.
Fetcher memory_fetcher(Function& f, const NodeRead& read, const Calls& calls);

/// Calls a function that computes an inlined stage at one site. `extents` are the stage's.
Expr call_producer(Unit& unit, const plan::Node& producer, const Expr& extents, const Site& site,
                   const Expr& step, Access access);

}  // namespace headrace::emit
