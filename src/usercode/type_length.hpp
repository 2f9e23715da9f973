#pragma once

#include <cstddef>

#include "graph/types.hpp"

namespace headrace::usercode {

/// The tokens in the definition of a user's class, which foretell how much code a call of it makes.
/// It is 0 for one that no embedded header defines.
std::size_t definition_length(const graph::Type& type);

}  // namespace headrace::usercode
