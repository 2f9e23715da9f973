#pragma once

#include "plan/schedule.hpp"
#include "property/dice.hpp"

namespace property {

/// A legal plan, which uses the kind `favourite` wherever it can.
headrace::plan::Plan random_plan(Dice& dice, const headrace::graph::Graph& graph,
                                 const headrace::plan::Machine& machine,
                                 headrace::plan::Kind favourite);

}  // namespace property
