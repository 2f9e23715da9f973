#pragma once

#include <string>

#include "execute/workspace.hpp"

namespace headrace::execute {

/// Describes `prepared` for the call in `workspace`, whose kernels are loaded.
std::string explain(const graph::Graph& graph, const Prepared& prepared, Workspace& workspace,
                    const device::Backend& backend);

}  // namespace headrace::execute
