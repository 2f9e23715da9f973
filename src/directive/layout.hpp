#pragma once

#include <headrace/chunked_loop.hpp>

#include "directive/places.hpp"

namespace headrace::directive {

/// How the chunked loop is to hold and copy one array of a translated loop.
struct Layout {
  detail::LoopArraySpec spec;
  /// From the first to the last that the clause's bounds hold.
  IndexRange bytes{0, 0};
  /// No access can leave the bounds or the shadow. Otherwise each is checked as it happens.
  bool is_proven = false;
};

/// The outer index stays within `range`. Throws if a sure access defies the clauses.
Layout lay_out(const headrace_directive& loop, const headrace_array& array,
               const Accesses& accesses, const detail::Type& element, IndexRange range);

}  // namespace headrace::directive
