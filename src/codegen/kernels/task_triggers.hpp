// The timer and the event scheduler: blocks that run no task, but queue those that are ready.
#pragma once

#include "codegen/kernels/task_queue.hpp"

namespace headrace::kernels {

/// Moves a task from "not queued" to "queued" if its producers are written. Of all who try that for
/// one turn, one succeeds. Sets `open` if it has turns that are not queued.
inline bool try_to_release(const PartLaunch& launch, TaskId task, bool& open) {
  TaskState& state = state_of(launch, task.node(), task.slot());
  const unsigned queued = simt::load_relaxed(&state.queued);
  const unsigned rounds = launch.rounds.phase[launch.nodes[task.node()].phase].rounds;
  if (queued == launch.rounds.waves(task.slot()) * rounds) return false;
  open = true;
  if (turns_done(launch, task.node(), task.slot()) != queued) return false;
  const Outlook outlook = outlook_of(launch, task);
  return outlook.done == queued && outlook.awaited == kNone &&
         simt::compare_exchange(&state.queued, queued, queued + 1);
}

/// Looks at the block's share of all tasks. Returns whether any may be left.
template <int Threads>
bool scan_flags(const PartLaunch& launch, bool& stalled) {
  bool open = false;
  stalled = !enqueue_each<Threads>(launch, launch.task_count,
                                   {block_state().member.rank, block_state().pool.blocks},
                                   [&](unsigned i, TaskId& task) {
                                     task = launch.tasks[i];
                                     return try_to_release(launch, task, open);
                                   });
  return simt::any_in_block(open);
}

/// The first warp moves the events that have arrived to the state, or sets `finished`.
inline void receive_events(const PartLaunch& launch) {
  BlockState& own = block_state();
  const int lane = lane_index();
  const unsigned lanes = receive(launch, kWarpSize);
  unsigned feeds = 0;
  if (own.received[lane] != 0) {
    own.events[lane] = {own.received[lane] - 1};
    own.received[lane] = 0;
    const TaskNode& node = launch.nodes[own.events[lane].node()];
    own.first_feeds[lane] = node.first_feed;
    feeds = node.end_feed - node.first_feed;
  }
  own.feeds_through[lane] = warp_scan(feeds, [](unsigned a, unsigned b) { return a + b; });
  if (lane == 0) own.finished = lanes == 0;
}

template <int Threads>
bool check_dependants(const PartLaunch& launch) {
  const BlockState& own = block_state();
  return enqueue_each<Threads>(
      launch, own.feeds_through[kWarpSize - 1], {0, 1}, [&](unsigned i, TaskId& task) {
        int event = 0;
        while (own.feeds_through[event] <= i) ++event;
        const unsigned before = event == 0 ? 0 : own.feeds_through[event - 1];
        task = TaskId::of(launch.edges[own.first_feeds[event] + i - before].node(),
                          own.events[event].slot());
        // Of two blocks that handle a task's last producers, the later must see both flags.
        simt::fence_in_total_order();
        bool open = false;
        return try_to_release(launch, task, open);
      });
}

template <int Threads>
HEADRACE_NO_INLINE void run_trigger(const PartLaunch& launch) {
  bool stalled = false;
  HEADRACE_NO_UNROLL
  for (Watchdog watchdog;
       scan_flags<Threads>(launch, stalled) && !stalled && launch.scheduler == Scheduler::timer;) {
    simt::sleep(launch.period_ns);
    if (simt::any_in_block(watchdog.expired(launch))) return;
  }
  HEADRACE_NO_UNROLL
  while (!stalled && launch.scheduler == Scheduler::event) {
    if (in_first_warp()) receive_events(launch);
    simt::barrier();
    if (block_state().finished) return;
    stalled = !check_dependants<Threads>(launch);
    simt::barrier();
  }
}

}  // namespace headrace::kernels
