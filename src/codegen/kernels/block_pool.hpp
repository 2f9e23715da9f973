// How a persistent block joins its pool, and how it leaves.
#pragma once

#include "codegen/kernels/block_state.hpp"

namespace headrace::kernels {

/// The launch fills every SM, so each has blocks for all its places. Returns `kNone` for the rest.
inline int claim_member(const PartLaunch& launch) {
  if (launch.members_per_sm == 0) return static_cast<int>(simt::block_index());
  Control& control = *launch.control;
  const unsigned sm = simt::sm_index() % Control::kMostSms;
  const unsigned place = simt::add_relaxed(&control.sm_blocks[sm], 1U);
  if (place >= launch.members_per_sm) return kNone;
  unsigned rank = 0;
  if (place == 0) {
    rank = simt::add_relaxed(&control.sms_seen, 1U) + 1;
    simt::store_relaxed(&control.sm_rank[sm], rank);
  }
  for (Watchdog watchdog; rank == 0; rank = simt::load_relaxed(&control.sm_rank[sm])) {
    if (watchdog.expired(launch)) return kNone;
  }
  return static_cast<int>((rank - 1) * launch.members_per_sm + place);
}

/// The first warp clears the state, and sets `finished` if the block has no place.
inline void take_member(const PartLaunch& launch) {
  BlockState& own = block_state();
  HEADRACE_NO_UNROLL
  for (unsigned i = lane_index(); i < sizeof(BlockState) / sizeof(unsigned); i += kWarpSize)
    reinterpret_cast<unsigned*>(&own)[i] = 0;
  simt::sync_warp();
  if (lane_index() == 0) {
    const int member = claim_member(launch);
    own.launch = &launch;
    own.finished = member == kNone;
    if (member != kNone) own.member = launch.members[member];
  }
  simt::sync_warp();
  copy_units<unsigned>(&own.pool, &launch.pools[own.member.pool], sizeof(BlockPool));
}

/// The last block to leave zeroes the state, which spares the next launch a step of its own.
template <int Threads>
void leave(const PartLaunch& launch) {
  simt::barrier();
  bool last = false;
  if (simt::thread_index() == 0) {
    simt::fence_release();
    last = simt::add_relaxed(&launch.control->blocks_left, 1U) + 1 == simt::block_count();
    simt::fence_acquire();
  }
  if (!simt::any_in_block(last)) return;
  using Unit = simt::WordOf<16>::Type;
  // A stall leaves the halo exchanges out of step.
  const unsigned long bytes = simt::any_in_block(simt::load_relaxed(&launch.control->stalled) != 0)
                                  ? launch.state_and_exchange_bytes
                                  : launch.state_bytes;
  HEADRACE_NO_UNROLL
  for (unsigned long i = simt::thread_index(); i < bytes / sizeof(Unit); i += Threads)
    simt::store(reinterpret_cast<Unit*>(launch.control) + i, Unit{});
}

}  // namespace headrace::kernels
