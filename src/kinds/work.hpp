// What one call of a stage's functor computes.
#pragma once

#include "kinds/common.hpp"

namespace headrace::kinds {

struct Work {
  /// On 32-bit numbers, as its text has them. A loop is taken to run over the largest window.
  double instructions = 0;
  double tokens = 0;
  /// It reads or gives doubles.
  bool has_doubles = false;
};

Work work_of_call(const Graph& graph, const Node& node);

}  // namespace headrace::kinds
