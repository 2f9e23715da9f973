// Computes one stage on the host, element by element, checking each read against its declaration.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "execute/call.hpp"

namespace headrace::execute {

/// A dense field.
using FieldBytes = std::vector<std::byte>;

/// Sets the stage's result among `fields`. Returns the value of its error flag.
std::int64_t interpret_stage(const graph::Graph& graph, const Call& call, graph::StageId stage,
                             std::int64_t step, std::span<FieldBytes> fields);

}  // namespace headrace::execute
