#pragma once

#include <headrace/program.hpp>

#include "graph/graph.hpp"

namespace headrace {

/// `compile`, of a finished graph.
Program compile_graph(graph::Graph graph, const Device& device, const Options& options);

/// What runs these arrays. If that is the CPU's, `stream` has finished with them on return.
execute::Executor& executor_for(const Program& program, Stream stream, const Bindings& inputs,
                                const Bindings& outputs);

}  // namespace headrace
