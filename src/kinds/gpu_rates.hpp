// The figures of the GPU's cost model. Work is counted in instructions of one thread.
// bench/model/fit.py fits them to an H200, and rewrites them here.
#pragma once

// clang-format off
#define HEADRACE_GPU_RATES(X) \
  /* Of the peak, by kind. Where the arrays fit in L2, and what it misses of neighbours' shared halos. */ \
  X(tile_bandwidth, 0.914) \
  X(march_bandwidth, 0.631) \
  X(planes_bandwidth, 0.772) \
  X(ring_bandwidth, 1.07) \
  X(cached_bandwidth, 0.637) \
  X(halo_misses, 0.487) \
  X(march_halo_misses, 0.0137) \
  /* What a halo costs where all is in L2. */ \
  X(cached_halo, 0.133) \
  /* Memory reaches half its speed on runs of so many bytes. */ \
  X(half_speed_run, 9.95) \
  /* The share of a wave of marches in which memory idles, as they start and end together. */ \
  X(idle_wave, 0.0416) \
  /* And that in which its last warps compute alone. */ \
  X(uneven_wave, 0.00931) \
  /* The share of its time in which a tile that is alone on its multiprocessor loads nothing. */ \
  X(idle_tile, 0.952) \
  /* The p of the norms that join the times of memory, arithmetic and waiting, and a warp's own two. */ \
  X(tile_norm, 21.8) \
  X(waiting_norm, 1.7) \
  X(march_norm, 2.79) \
  /* In a launch, a cycle and a wait. */ \
  X(launch_microseconds, 0.246) \
  X(march_microseconds, 0.241) \
  X(warps_issued, 1.26) \
  X(lone_cycles, 3.9) \
  X(load_cycles, 1340) \
  /* The instructions for a functor's taps, its text, and each of that on integers. */ \
  X(tap, 0.116) \
  X(instruction, 0.281) \
  X(integer, 0.738) \
  /* What each instruction of a long text adds, and a slice ahead or unrolled. */ \
  X(long_text, 0.0321) \
  X(prefetching, 0.0237) \
  X(unrolling, 0.00821) \
  /* On doubles, what other instructions hide of one, and a lone warp's wait over that on floats. */ \
  X(hidden_double, 0.752) \
  X(lone_double, 1.4) \
  /* A tap on memory, each row that a warp gathers from, and the rows that a column adds. */ \
  X(global_tap, 5.14) \
  X(gathered_row, 2.39) \
  X(gather_slope, 0.132) \
  /* A direct group's time over that by its own figures, from memory and from L2. */ \
  X(direct_factor, 1.17) \
  X(direct_cached_factor, 1.22) \
  /* A tile's thread, ports, shared words, barriers and divisions, and each register too many. */ \
  X(tile_thread, 40.3) \
  X(tile_port, 1.9) \
  X(tile_word, 0.404) \
  X(tile_barrier_cycles, 17.8) \
  X(tile_waiting, 1.62) \
  X(tile_branch, 13.9) \
  X(tile_spill, 0.0062) \
  /* Its wait for L2, its share of a functor's work, a tap's edge rule, and a scheduler's odd warp. */ \
  X(tile_cached_waiting, 2.44) \
  X(tile_call, 1.75) \
  X(tile_border, 1.25) \
  X(tile_uneven, 0.438) \
  /* A march's task, slice, ports, shuffles, moves and narrow cells; its share of registers too many, and the square. */ \
  X(march_task, 134) \
  X(march_slice, 10.3) \
  X(march_port, 1.3) \
  X(ragged_port, 33.2) \
  X(shuffle, 1.32) \
  X(move, 0.852) \
  X(narrow_cell, 0.0616) \
  X(march_spill, 1.57) \
  X(march_spills, 1.17) \
  /* The registers that it cannot do without: for a word that it keeps, and of the others. */ \
  X(kept_word, 1.63) \
  X(other_register, 0.48) \
  /* The cycles to fetch an instruction first, and the share that a scheduler's only warp idles. */ \
  X(first_fetch, 2.21) \
  X(idle_scheduler, 0.156) \
  /* A narrow cell that it unpacks again or converts in each turn, and its wait for a division or a root. */ \
  X(conversion, 1.72) \
  X(unpacking, 0.0283) \
  X(branch_cycles, 73) \
  /* Its slices near an end, those that warm it up, and a loop that outgrows the instruction cache. */ \
  X(tested_slice, 1.46) \
  X(warm_up, 0.498) \
  X(cached_instructions, 700) \
  X(cache_misses, 0.000297) \
  /* Its waits for rows, for planes, for a ring and for L2. */ \
  X(ring_cycles, 1610) \
  X(row_cycles, 535) \
  X(plane_cycles, 1170) \
  X(cached_cycles, 598) \
  /* A row between stacked warps, a barrier, and a block that has nothing to overlap with. */ \
  X(handed_row, 3.11) \
  X(barrier_cycles, 67.1) \
  X(lone_block, 1.06) \
  /* A copy into a ring, and a word from it. */ \
  X(ring_copy, 14.5) \
  X(ring_word, 1.23)
// clang-format on

namespace headrace::kinds {

struct GpuRates {
#define HEADRACE_DECLARE_RATE(name, value) double name = value;
  HEADRACE_GPU_RATES(HEADRACE_DECLARE_RATE)
#undef HEADRACE_DECLARE_RATE
};

}  // namespace headrace::kinds
