// Proofs that an access keeps to the clauses in every iteration, whatever its condition.
#pragma once

#include <headrace/chunked_loop.hpp>

#include "directive/places.hpp"

namespace headrace::directive {

/// The array is dense and has a box. Both give false for an access whose place is not known.
bool is_within_box(const Access& access, const detail::LoopArraySpec& array);
bool is_within_shadow(const headrace_directive& loop, const Access& access,
                      const detail::LoopArraySpec& array);

}  // namespace headrace::directive
