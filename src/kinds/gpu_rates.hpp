// The figures of the GPU's cost model. Work is counted in instructions of one thread.
// bench/model/fit.py fits them to an H200, and rewrites them here.
#pragma once

// clang-format off
#define HEADRACE_GPU_RATES(X) \
  /* Of the peak, by kind. Where the arrays fit in L2, and what it misses of neighbours' shared halos. */ \
  X(tile_bandwidth, 0.495) \
  X(march_bandwidth, 0.598) \
  X(planes_bandwidth, 0.738) \
  X(cached_bandwidth, 0.611) \
  X(halo_misses, 0.441) \
  X(march_halo_misses, 0.0544) \
  /* Memory reaches half its speed on runs of so many bytes. */ \
  X(half_speed_run, 12.3) \
  /* The share of a wave of marches in which memory idles, as they start and end together. */ \
  X(idle_wave, 0.111) \
  /* The p of the norm that joins the times of memory, arithmetic and waiting. */ \
  X(tile_norm, 5.06) \
  X(march_norm, 4.88) \
  /* In a launch, a cycle and a wait. */ \
  X(launch_microseconds, 1.29) \
  X(warps_issued, 1.92) \
  X(lone_cycles, 2.54) \
  X(load_cycles, 997) \
  /* The instructions for a functor's taps, its text, and each of that on integers. */ \
  X(tap, 0.595) \
  X(instruction, 0.558) \
  X(integer, 0.631) \
  /* A tap on memory, each row that a warp gathers from, and the rows that a column adds. */ \
  X(global_tap, 5.14) \
  X(gathered_row, 1.87) \
  X(gather_slope, 0.159) \
  /* A direct group's time, over that by its own figures. */ \
  X(direct_factor, 1.15) \
  /* A tile's thread, ports, shared words and barriers, and each register too many. */ \
  X(tile_thread, 32.2) \
  X(tile_port, 1.95) \
  X(tile_word, 1.5) \
  X(tile_barrier_cycles, 67.3) \
  X(tile_waiting, 2.15) \
  X(tile_spill, 0.0096) \
  /* A march's task, slice, ports, shuffles, moves, narrow cells and each register too many. */ \
  X(march_task, 95.6) \
  X(march_slice, 13.6) \
  X(march_port, 3.11) \
  X(ragged_port, 49.7) \
  X(shuffle, 1.45) \
  X(move, 1.74) \
  X(narrow_cell, 1.68) \
  X(march_spill, 0.00552) \
  /* A narrow cell that it unpacks again, and its wait for a division or a root. */ \
  X(unpacking, 0.348) \
  X(branch_cycles, 64.4) \
  /* Its slices near an end, those that warm it up, and a loop that outgrows the instruction cache. */ \
  X(tested_slice, 1.41) \
  X(warm_up, 0.413) \
  X(cached_instructions, 1330) \
  X(cache_misses, 0.000146) \
  /* Its waits for rows, for planes and for L2. */ \
  X(row_cycles, 597) \
  X(plane_cycles, 1330) \
  X(cached_cycles, 610) \
  /* A row between stacked warps, a barrier, and a block that has nothing to overlap with. */ \
  X(handed_row, 3.13) \
  X(barrier_cycles, 29.5) \
  X(lone_block, 1.02)
// clang-format on

namespace headrace::kinds {

struct GpuRates {
#define HEADRACE_DECLARE_RATE(name, value) double name = value;
  HEADRACE_GPU_RATES(HEADRACE_DECLARE_RATE)
#undef HEADRACE_DECLARE_RATE
};

}  // namespace headrace::kinds
