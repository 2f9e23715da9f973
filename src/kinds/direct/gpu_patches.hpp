// A run in the interior of a direct group that has tables, or stores finer stages, as the levels of
// a pyramid. A thread computes its patch of each stage once, in registers.
#pragma once

#include "emit/function.hpp"

namespace headrace::kinds {

/// Whether every table fits its place in shared memory.
emit::Expr tables_fit(const emit::Function& f);
/// Every thread of the block takes part.
void fill_tables(emit::Function& f, const emit::Expr& frame);

/// The thread's next run lies `rows_to_next` further down; 0 if it has none.
void compute_patches(emit::Function& f, const emit::Point& first, const emit::Expr& rows_to_next);

}  // namespace headrace::kinds
