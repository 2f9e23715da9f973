// The ticket scheduler. Every pool's tickets follow one order that respects all dependencies, so
// the earliest unfinished task is always in some block's hand, with nothing left to wait for.
#pragma once

#include "codegen/kernels/block_state.hpp"

namespace headrace::kernels {

inline unsigned long next_ticket(const PartLaunch& launch, BlockState& own) {
  if (own.pool.dealt != 0) return own.ticket++ * own.pool.blocks + own.member.rank;
  if (own.tickets_held == 0) {
    own.ticket = simt::add_relaxed(&launch.ends[own.member.pool].head, 0UL + launch.batch);
    own.tickets_held = launch.batch;
  }
  --own.tickets_held;
  return own.ticket++;
}

/// One thread puts the block's next task on the state. Returns false if there is none.
inline bool draw_task(const PartLaunch& launch) {
  BlockState& own = block_state();
  const Rounds& rounds = launch.rounds;
  unsigned long ticket = next_ticket(launch, own);
  HEADRACE_NO_UNROLL
  while (own.wave * rounds.slots < rounds.frames) {
    const unsigned first = own.pool.first_task[own.phase];
    const unsigned count = own.pool.first_task[own.phase + 1] - first;
    const bool dealt = own.pool.dealt != 0;
    const unsigned width = !dealt ? count : own.member.rank < count ? own.pool.blocks : 0;
    const unsigned long length = 1UL * width * rounds.phase[own.phase].rounds;
    const unsigned long offset = ticket - own.phase_start;
    if (offset >= length) {
      own.phase_start += length;
      own.phase = own.phase + 1 == rounds.phases ? 0 : own.phase + 1;
      own.wave += own.phase == 0 ? 1 : 0;
      continue;
    }
    own.turn = {own.wave, static_cast<unsigned>(offset / width)};
    const auto place = first + static_cast<unsigned>(offset - 1UL * own.turn.round * width);
    if (own.listed != place + 1) own.task = launch.tasks[place];
    own.listed = place + 1;
    if (own.wave * rounds.slots + own.task.slot() < rounds.frames) return true;
    ticket = next_ticket(launch, own);
  }
  return false;
}

/// The first warp waits for the producers of the task on the state. Returns false after a stall.
inline bool await_producers(const PartLaunch& launch) {
  const BlockState& own = block_state();
  const TaskNode& node = own.node;
  bool stalled = false;
  HEADRACE_NO_UNROLL
  for (unsigned i = lane_index(); i < node.first_feed - node.first_need && !stalled;
       i += kWarpSize) {
    const TaskEdge need = i < kWarpSize ? own.needs[i] : launch.edges[node.first_need + i];
    const unsigned needed = turns_needed(launch.rounds, node.phase, own.turn, need);
    const unsigned* done = &state_of(launch, need.node(), own.task.slot()).done;
    Watchdog watchdog;
    while (needed > 0 && !stalled && simt::load_relaxed(done) < needed)
      stalled = watchdog.expired(launch);
  }
  simt::fence_acquire();
  return simt::ballot(stalled) == 0;
}

}  // namespace headrace::kernels
