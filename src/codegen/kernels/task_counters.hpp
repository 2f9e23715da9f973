// The counter scheduler. Every thread of a block calls these, which return false after a stall.
#pragma once

#include "codegen/kernels/task_queue.hpp"

namespace headrace::kernels {

/// Queues the pool's tasks that need nothing.
template <int Threads>
bool enqueue_first_tasks(const PartLaunch& launch) {
  const BlockState& own = block_state();
  const unsigned first = own.pool.first_task[0];
  return enqueue_each<Threads>(launch, own.pool.first_task[launch.rounds.phases] - first,
                               {own.member.rank, own.pool.blocks}, [&](unsigned i, TaskId& task) {
                                 task = launch.tasks[first + i];
                                 return launch.rounds.waves(task.slot()) > 0 &&
                                        launch.nodes[task.node()].bumps_needed({0, 0}) == 0;
                               });
}

/// For the turn on the state, of its own node or of its join.
template <int Threads>
bool bump_consumers(const PartLaunch& launch, const TaskNode& node) {
  const BlockState& own = block_state();
  const Rounds& rounds = launch.rounds;
  return enqueue_each<Threads>(
      launch, node.end_feed - node.first_feed, {0, 1}, [&](unsigned i, TaskId& task) {
        const TaskEdge feed = launch.edges[node.first_feed + i];
        NodeRun turn = own.turn;
        task = TaskId::of(feed.node(), own.task.slot());
        if (!follow_edge(rounds, node.phase, task.slot(), feed, turn)) return false;
        const unsigned needed = launch.nodes[feed.node()].bumps_needed(turn);
        unsigned* bumps = &state_of(launch, feed.node(), task.slot())
                               .bumps[turn.number(rounds.phase[feed.phase()].rounds) % 2];
        simt::fence_both();
        if (simt::add_relaxed(bumps, 1U) + 1 != needed) return false;
        simt::store_relaxed(bumps, 0U);
        return true;
      });
}

}  // namespace headrace::kernels
