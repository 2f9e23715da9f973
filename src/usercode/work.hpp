// What one call of a stage's functor computes.
#pragma once

#include "graph/graph.hpp"

namespace headrace::usercode {

enum class Numbers { integers, floats, doubles };

struct Work {
  /// On 32-bit numbers, as its text has them. A loop is taken to run over the largest window.
  double instructions = 0;
  /// As in `Operations`.
  double branches = 0;
  double tokens = 0;
  int loops = 0;
  /// The widest that it reads or gives. A struct counts as floats.
  Numbers numbers = Numbers::floats;
};

Work work_of(const graph::Graph& graph, const graph::Stage& stage);

}  // namespace headrace::usercode
