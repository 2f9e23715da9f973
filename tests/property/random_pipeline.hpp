#pragma once

#include <headrace/pipeline.hpp>

#include "property/dice.hpp"

namespace property {

/// Stages with random windows and edges, some in loops. All inputs have one shape, but for "table",
/// which has its own. The parameter "steps" counts the outer loops.
headrace::Pipeline random_pipeline(Dice& dice, int rank);

}  // namespace property
