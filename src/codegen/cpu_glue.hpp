#pragma once

#include <string>

#include "plan/schedule.hpp"

namespace headrace::codegen {

/// The type that runs a direct or tile group on a CPU, in terms of the glue's `Fused` and
/// `InlinedN`.
std::string cpu_runner_type(const graph::Graph& graph, const plan::Fused& fused);

}  // namespace headrace::codegen
