#pragma once

#include <span>

#include "codegen/source.hpp"
#include "plan/schedule.hpp"

namespace headrace::codegen {

struct Part {
  const plan::Fused* fused;
  /// A marching group may assume that its box, its domain and the rows of its buffers are made of
  /// whole patches of `rows` by `width`, each row aligned for one access, and that strides within a
  /// frame fit in 32 bits.
  bool aligned = false;
};

/// The source of one kernel. Each block takes its share of each part in turn, so with one block a
/// part may read what an earlier one wrote. The arguments are those of the parts, end to end, and
/// threads and scratch are the most that any part needs.
Source generate(const graph::Graph& graph, std::span<const Part> parts, plan::Target target,
                bool exact);

}  // namespace headrace::codegen
