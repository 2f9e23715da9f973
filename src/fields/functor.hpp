// A formula as a stage's functor.
#pragma once

#include "formula/formula.hpp"
#include "graph/graph.hpp"

namespace headrace::fields {

/// A struct with this text within it, which is compiled with `includes`.
const detail::Type& functor_from(std::string_view includes, std::string_view members,
                                 const formula::Layout& layout = {});

/// Equal formulas give the same type, and so share kernels and tuned plans.
const detail::Type& functor_of(const formula::Formula& formula);

/// Has each run work out the functor's members, as the value of `param`.
graph::Derivation derivation_of(const formula::Formula& formula, int param);

/// That which takes one of several results.
const detail::Type& part_functor(int index);

}  // namespace headrace::fields
