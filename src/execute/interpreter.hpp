// The oracle, and checked mode: stage by stage, element by element, every read checked.
#pragma once

#include "device/backend.hpp"
#include "execute/call.hpp"

namespace headrace::execute {

/// Runs on the host, after the work in `queue`. The outputs are written last, when all went well.
void interpret(const graph::Graph& graph, const Call& call, const device::Backend& backend,
               device::Queue& queue);

}  // namespace headrace::execute
