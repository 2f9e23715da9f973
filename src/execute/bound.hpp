#pragma once

#include "graph/graph.hpp"
#include "transfer/array.hpp"

namespace headrace::execute {

/// An input or output of the caller's.
struct Bound {
  graph::FieldId field;
  transfer::Array array;
  bool is_output;
  bool on_host;
  /// Kernels use a dense copy in the workspace: it is on the host, or an output overwrites it.
  bool staged;

  /// Whether one frame serves them all.
  bool shared() const { return array.extents[0] == 1; }
  transfer::Array frames(graph::Interval range) const {
    return shared() ? array : array.slice(0, range);
  }
};

}  // namespace headrace::execute
