#pragma once

#include <optional>

#include "plan/layout.hpp"

namespace headrace::plan {

/// The part of `lay_out` for a CPU. `layout` has its tile.
void lay_out_on_cpu(const graph::Graph& graph, const Group& group, const Tactic& tactic,
                    Layout& layout);

/// The most that a box of `extents` needs of a read's source, wherever it lies. Nothing for a read
/// that is not anchored by rising, constant maps.
std::optional<graph::Extents> read_extents(const graph::Read& read, const graph::Extents& extents);

/// The neighbours along x that share a vector's lane: as many as read one element of a source that
/// is enlarged.
int lane_width(const graph::Graph& graph, std::span<const Node> nodes);

}  // namespace headrace::plan
