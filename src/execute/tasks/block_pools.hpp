// Shares a persistent launch's blocks among its groups. This is all that the models differ in.
#pragma once

#include <span>
#include <vector>

#include "codegen/kernels/task_launch.hpp"
#include "execute/tasks/task_graph.hpp"

namespace headrace::execute {

struct BlockPools {
  /// The trigger's, if there is one, is the last.
  std::vector<kernels::BlockPool> pools;
  std::vector<kernels::PoolMember> places;
  /// Pool by pool.
  std::vector<kernels::TaskId> tasks;
  std::vector<unsigned> of_member;
  std::int64_t cells = 0;
  /// Of the launch; some may find no place.
  std::int64_t blocks = 0;
  /// 0 if a block's number is its place.
  int places_per_sm = 0;
};

/// `weights` is by member; one of 0 stays with the member before. `resident` blocks fit on an SM.
BlockPools form_pools(const TaskGraph& tasks, const plan::Part& part,
                      std::span<const double> weights, int multiprocessors, int resident);

}  // namespace headrace::execute
