// All that one element of a stage computes.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "formula/graph.hpp"

namespace headrace::formula {

struct Source {
  DType type;
  int rank;
};

struct Result {
  DType type;
  /// The real part and, if it is complex, the imaginary one. They have the type of its parts.
  std::array<Id, 2> parts{kNoId, kNoId};
};

/// Where the values of a functor, or its results, lie in their struct.
struct Layout {
  std::vector<std::size_t> offsets;
  std::size_t size = 1;
  std::size_t alignment = 1;
};

struct Cost {
  /// Of a GPU, on 32-bit numbers.
  double instructions = 0;
  /// Divisions and roots, each of which branches to a slow path.
  double branches = 0;
  /// Roughly, of its printed text.
  int tokens = 0;
  bool has_floats = false;
  bool has_doubles = false;
};

/// How a formula reads one source.
struct Access {
  std::set<Offsets> taps;
  bool gathers = false;
};

/// In a stage, its sources are the first reads. The position follows them if it is used, and then
/// the step.
struct Formula {
  /// Keeps only the nodes that `given` need.
  Formula(const Graph& from, std::vector<Source> read, std::vector<Result> given);

  Graph graph;
  std::vector<Source> sources;
  std::vector<Result> results;

  // These follow from the above.

  /// By source.
  std::vector<Access> accesses;
  bool uses_index = false;
  bool uses_step = false;
  /// The values that are the same for a whole run, which the host computes for the functor.
  std::vector<Id> members;
  Layout member_layout;
  /// That of `Results<...>`, if there are several.
  Layout result_layout;
  /// Of one call.
  Cost cost;
  /// Whether it is faster for two elements at once, in the halves of a register.
  bool takes_pairs = false;
};

/// Those of one node by itself, as in `Cost`.
double instructions_of(const Graph& graph, Id id);

/// Whether it divides a constant float32. A GPU's own division is short for that, but has a branch,
/// which holds back loads. So only a formula that branches anyway takes it.
bool is_reciprocal(const Graph& graph, const Node& node);

bool contains(const Formula& formula, Opcode opcode);

/// The parts of all `results`, two for each.
std::vector<Id> roots_of(const std::vector<Result>& results);
/// The same results, with other parts.
std::vector<Result> with_roots(std::vector<Result> results, const std::vector<Id>& roots);

/// A copy with these sources, in which `replace` may give a node's stand-in. That gets the new
/// graph, the node, and the copies of all before it; `kNoId` has the node copied.
using Replace = std::function<Id(Graph&, Id, const std::vector<Id>&)>;
Formula rewritten(const Formula& formula, std::vector<Source> sources, const Replace& replace);

}  // namespace headrace::formula
