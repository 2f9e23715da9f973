// What a functor is given for a read. It sees the axes as they were written, in any order of
// memory.
#pragma once

#include "emit/call.hpp"

namespace headrace::emit {

/// The functor's argument at each site. `fetches` are what a `Supplier` gives.
Exprs accessors(Function& f, const NodeRead& read, const Calls& calls, Exprs fetches);

}  // namespace headrace::emit
