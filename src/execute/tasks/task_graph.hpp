// A part's tasks at given sizes, and their dependencies. kernels/task_graph.hpp tells what they
// mean.
#pragma once

#include <vector>

#include "codegen/kernels/task_graph.hpp"
#include "execute/tasks/task_grid.hpp"

namespace headrace::execute {

struct PartPhase {
  /// None for the groups between loops.
  graph::LoopId loop = graph::kNone;
  /// Of one round.
  int steps = 1;
};

/// A group in a part.
struct Member {
  int group;
  int phase;
  TaskGrid grid;
  std::int64_t first_node = 0;
};

struct TaskGraph {
  std::vector<PartPhase> phases;
  /// Each after those that it reads in the same round.
  std::vector<Member> members;
  /// The members' nodes in that order, then the joins.
  std::vector<kernels::TaskNode> nodes;
  std::vector<kernels::TaskEdge> edges;
  std::int64_t task_nodes = 0;
  /// Frames in flight.
  int slots = 1;
  /// Of a block.
  int threads = 1;
};

inline int frames_in_flight(const plan::Part& part, std::int64_t frames) {
  return static_cast<int>(std::clamp<std::int64_t>(frames, 1, part.frames));
}

/// Leaves the nodes' runners, pools and arguments unset. Throws if there are too many tasks.
TaskGraph make_task_graph(const graph::Graph& graph, const plan::Schedule& schedule, int part,
                          const graph::Sizes& sizes, const plan::Machine& machine);

}  // namespace headrace::execute
