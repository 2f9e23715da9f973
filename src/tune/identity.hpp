// What makes two pipelines, two stages or two sizes the same to a plan.
#pragma once

#include <string>

#include "graph/sizes.hpp"

namespace headrace::tuning {

/// Equal for stages that differ only in their names, sources and values, and so share kernels.
std::string stage_signature(const graph::Graph& graph, graph::StageId id);

/// Covers the graph as it was written and the text of its stage headers, but no functor's or
/// parameter's value. Stored plans are found by it, so it must not change between releases.
std::string pipeline_digest(const graph::Graph& compiled);

/// The frames, and each input's and output's extents, rounded to a power of the root of 2.
std::string size_class(const graph::Graph& graph, const graph::Sizes& sizes);

}  // namespace headrace::tuning
