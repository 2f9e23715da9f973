// What the schedulers of a persistent kernel share: a block's own state, the tasks' flags, and the
// time-out of every spin.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/task_launch.hpp"

namespace headrace::kernels {

/// In shared memory, so that none of it takes registers from the tasks.
struct BlockState {
  /// The task at hand, with a copy of its node and of its first needs.
  TaskNode node;
  Array<TaskEdge, kWarpSize> needs;
  TaskId task;
  NodeRun turn;
  /// 1 + the number of the node that was copied.
  unsigned copied;
  int steps;
  Index began;
  bool finished;

  const PartLaunch* launch;
  PoolMember member;
  BlockPool pool;

  /// Tickets: those in hand, and where the phase of the last one begins.
  unsigned long ticket;
  unsigned tickets_held;
  unsigned wave;
  unsigned phase;
  unsigned long phase_start;
  /// 1 + the place of `task` among all tasks.
  unsigned listed;

  /// Queues: all that will pass through the pool's. Each lane of the first warp may hold 1 + a
  /// place in it, or 1 + the id that it found there.
  unsigned long total;
  Array<unsigned long, kWarpSize> claims;
  Array<unsigned, kWarpSize> received;
  /// Events: those at hand, where their edges begin, and the edges up to each one's last.
  Array<TaskId, kWarpSize> events;
  Array<unsigned, kWarpSize> first_feeds;
  Array<unsigned, kWarpSize> feeds_through;
};
static_assert(sizeof(BlockState) <= kBlockStateBytes);

inline BlockState& block_state() { return *reinterpret_cast<BlockState*>(simt::shared_memory()); }
inline bool in_first_warp() { return simt::thread_index() < kWarpSize; }

/// The lanes of a warp share the work.
template <class Unit>
void copy_units(void* to, const void* from, unsigned bytes) {
  HEADRACE_NO_UNROLL
  for (unsigned i = lane_index(); i < bytes / sizeof(Unit); i += kWarpSize)
    static_cast<Unit*>(to)[i] = static_cast<const Unit*>(from)[i];
}

inline TaskState& state_of(const PartLaunch& launch, unsigned node, unsigned slot) {
  return launch.states[slot * launch.node_count + node];
}
inline unsigned turns_done(const PartLaunch& launch, unsigned node, unsigned slot) {
  return simt::load_relaxed(&state_of(launch, node, slot).done);
}

/// What a task's flags say of its next turn.
struct Outlook {
  unsigned done;
  /// Else it has had all its turns.
  bool pending;
  /// A node that it waits for, or `kNone`.
  int awaited;
};

inline Outlook outlook_of(const PartLaunch& launch, TaskId task) {
  const TaskNode& node = launch.nodes[task.node()];
  const unsigned phase = node.phase;
  const unsigned rounds = launch.rounds.phase[phase].rounds;
  Outlook outlook{turns_done(launch, task.node(), task.slot()), false, kNone};
  outlook.pending = outlook.done < launch.rounds.waves(task.slot()) * rounds;
  if (!outlook.pending) return outlook;
  const NodeRun turn = NodeRun::numbered(outlook.done, rounds);
  const unsigned end = node.first_feed;
  // Several loads are under way at once.
  constexpr int kAbreast = 4;
  HEADRACE_NO_UNROLL
  for (unsigned first = node.first_need; first < end && outlook.awaited == kNone;
       first += kAbreast) {
    Array<TaskEdge, kAbreast> needs;
    Array<unsigned, kAbreast> done;
    repeat<kAbreast>([&](int i) { needs[i] = launch.edges[lesser(first + i, end - 1)]; });
    repeat<kAbreast>([&](int i) { done[i] = turns_done(launch, needs[i].node(), task.slot()); });
    repeat<kAbreast>([&](int i) {
      if (done[i] < turns_needed(launch.rounds, phase, turn, needs[i]))
        outlook.awaited = static_cast<int>(needs[i].node());
    });
  }
  return outlook;
}

/// Names the earliest task that waits or, if none does, one that has not ended.
inline void report_stall(const PartLaunch& launch) {
  Stall stall{launch.part, launch.rounds.first_frame, 0, kNone, kNone};
  unsigned long earliest = ~0UL;
  HEADRACE_NO_UNROLL
  for (unsigned i = 0; i < launch.task_count; ++i) {
    const TaskId task = launch.tasks[i];
    const Outlook outlook = outlook_of(launch, task);
    if (!outlook.pending) continue;
    const unsigned phase = launch.nodes[task.node()].phase;
    const NodeRun turn = NodeRun::numbered(outlook.done, launch.rounds.phase[phase].rounds);
    const unsigned long order = (outlook.awaited == kNone ? 1UL << 63 : 0) +
                                ((1UL * turn.wave * kMaxPhases + phase) << 26) +
                                lesser(turn.round, (1U << 26) - 1);
    if (order >= earliest) continue;
    earliest = order;
    stall = {launch.part, frame_of(launch.rounds, task.slot(), turn),
             step_of(launch.rounds.phase[phase], turn), task.node(), outlook.awaited};
  }
  *launch.stall = stall;
}

/// Ends a spin when no task of the launch has finished for the time-out.
class Watchdog {
 public:
  bool expired(const PartLaunch& launch) {
    simt::yield();
    if (++spins_ % kSpinsBetweenLooks != 0) return false;
    if (simt::load_relaxed(&launch.control->stalled) != 0) return true;
    const unsigned finished = simt::load_relaxed(&launch.control->tasks_finished);
    const Index now = simt::nanoseconds();
    if (since_ == 0 || finished != finished_) {
      since_ = now;
      finished_ = finished;
    }
    if (now - since_ <= launch.timeout_ns) return false;
    if (simt::compare_exchange(&launch.control->stalled, 0U, 1U)) report(launch);
    return true;
  }

 private:
  static constexpr unsigned kSpinsBetweenLooks = 64;

  HEADRACE_NO_INLINE static void report(const PartLaunch& launch) { report_stall(launch); }

  unsigned spins_ = 0;
  unsigned finished_ = 0;
  Index since_ = 0;
};

/// Sets the flag of a task whose stores the whole block has issued. Returns whether that completed
/// its group's join.
inline bool mark_written(const PartLaunch& launch, TaskId task, unsigned number, unsigned join,
                         unsigned joined) {
  simt::fence_release();
  simt::store_relaxed(&state_of(launch, task.node(), task.slot()).done, number + 1);
  simt::add_relaxed(&launch.control->tasks_finished, 1U);
  if (join == 0) return false;
  TaskState& state = state_of(launch, join, task.slot());
  if (simt::add_relaxed(&state.bumps[0], 1U) + 1 != joined) return false;
  simt::store_relaxed(&state.bumps[0], 0U);
  simt::fence_both();
  simt::store_relaxed(&state.done, number + 1);
  return true;
}

}  // namespace headrace::kernels
