// A pool's queue: a ring whose cells hold an id beside a tag, 2 * lap if empty and one more if
// full.
//
// It has a cell for each of the pool's tasks, and a task is queued again only after it has run. So
// a writer that finds its cell still full waits only for a reader that has claimed it, and readers
// empty their cells even while they wait to write.
#pragma once

#include "codegen/kernels/block_state.hpp"

namespace headrace::kernels {

struct QueueCell {
  unsigned long* word;
  unsigned empty_tag;

  QueueCell() = default;
  QueueCell(const PartLaunch& launch, const BlockPool& pool, unsigned long place)
      : word(launch.cells + pool.first_cell + (place & ((1UL << pool.queue_bits) - 1))),
        empty_tag(static_cast<unsigned>(place >> pool.queue_bits) * 2) {}

  static unsigned long tagged(unsigned tag, unsigned bits) { return 1UL * tag << 32 | bits; }
};

/// Sets what the state needs to read its pool's queue.
inline void open_queue(const PartLaunch& launch) {
  BlockState& own = block_state();
  const Rounds& rounds = launch.rounds;
  unsigned long turns = 0;
  HEADRACE_NO_UNROLL
  for (unsigned phase = 0; phase < rounds.phases; ++phase) {
    turns += 1UL * (own.pool.first_task[phase + 1] - own.pool.first_task[phase]) *
             rounds.phase[phase].rounds;
  }
  own.total =
      own.member.pool == launch.trigger ? launch.events : turns / rounds.slots * rounds.frames;
}

/// A lane of the first warp empties the cell that it has claimed, if that is full.
inline void collect_claim(const PartLaunch& launch) {
  BlockState& own = block_state();
  const unsigned long claim = own.claims[lane_index()];
  if (claim == 0) return;
  const QueueCell cell(launch, own.pool, claim - 1);
  const unsigned long word = simt::load_relaxed(cell.word);
  if (word >> 32 != cell.empty_tag + 1) return;
  simt::store_relaxed(cell.word, QueueCell::tagged(cell.empty_tag + 2, 0));
  simt::fence_acquire();
  own.received[lane_index()] = static_cast<unsigned>(word) + 1;
  own.claims[lane_index()] = 0;
}

/// The first warp waits until some of its lanes have received an id, and returns those. Returns
/// none when the queue has ended, or after a stall.
inline unsigned receive(const PartLaunch& launch, unsigned batch) {
  BlockState& own = block_state();
  const unsigned lane = lane_index();
  if (simt::ballot(own.claims[lane] != 0 || own.received[lane] != 0) == 0) {
    unsigned long place = 0;
    if (lane == kWarpSize - 1)
      place = simt::add_relaxed(&launch.ends[own.member.pool].head, 0UL + batch);
    place = from_last_lane(place) + lane;
    if (lane < batch && place < own.total) own.claims[lane] = place + 1;
    if (simt::ballot(own.claims[lane] != 0) == 0) return 0;
  }
  HEADRACE_NO_UNROLL
  for (Watchdog watchdog;;) {
    collect_claim(launch);
    const unsigned lanes = simt::ballot(own.received[lane] != 0);
    if (lanes != 0 || simt::ballot(watchdog.expired(launch)) != 0) return lanes;
  }
}

/// The first warp puts the block's next task on the state. Returns false if there is none.
inline bool receive_task(const PartLaunch& launch) {
  BlockState& own = block_state();
  const unsigned lanes = receive(launch, launch.batch);
  if ((lanes & -lanes) == 1U << lane_index()) {
    own.task = {own.received[lane_index()] - 1};
    own.received[lane_index()] = 0;
    own.turn = NodeRun::numbered(turns_done(launch, own.task.node(), own.task.slot()),
                                 launch.rounds.phase[launch.nodes[own.task.node()].phase].rounds);
  }
  return lanes != 0;
}

/// Every thread of the block calls this; those that `have` an id send it to `pool`. Returns false
/// after a stall.
HEADRACE_NO_INLINE inline bool send(const PartLaunch& launch, bool have, unsigned pool, TaskId id) {
  QueueCell cell{};
  if (have) {
    cell = {launch, launch.pools[pool], simt::add_relaxed(&launch.ends[pool].tail, 1UL)};
    simt::fence_both();
  }
  HEADRACE_NO_UNROLL
  for (Watchdog watchdog;;) {
    have = have && !simt::compare_exchange(cell.word, QueueCell::tagged(cell.empty_tag, 0),
                                           QueueCell::tagged(cell.empty_tag + 1, id.bits));
    if (!simt::any_in_block(have)) return true;
    if (in_first_warp()) collect_claim(launch);
    if (simt::any_in_block(watchdog.expired(launch))) return false;
  }
}

/// The block queues each task that `pick(i, task)` approves, for i below `count`. Its share begins
/// at `rank` of `blocks`. Returns false after a stall.
template <int Threads, class Pick>
bool enqueue_each(const PartLaunch& launch, unsigned count, Worker share, const Pick& pick) {
  HEADRACE_NO_UNROLL
  for (unsigned first = share.index * Threads; first < count; first += share.count * Threads) {
    const unsigned i = first + simt::thread_index();
    TaskId task{};
    const bool picked = i < count && pick(i, task);
    if (!send(launch, picked, picked ? launch.nodes[task.node()].pool : 0, task)) return false;
  }
  return true;
}

}  // namespace headrace::kernels
