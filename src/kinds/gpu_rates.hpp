// The figures of the GPU's cost model. Work is counted in instructions of one thread.
// bench/model/fit.py fits them to an H200, and rewrites them here.
#pragma once

// clang-format off
#define HEADRACE_GPU_RATES(X) \
  /* Of the peak, by kind. Where the arrays fit in L2, and what it misses of neighbours' shared halos. */ \
  X(direct_bandwidth, 0.868) \
  X(tile_bandwidth, 0.574) \
  X(march_bandwidth, 0.655) \
  X(planes_bandwidth, 0.748) \
  X(cached_bandwidth, 0.862) \
  X(halo_misses, 0.306) \
  X(march_halo_misses, 0.0947) \
  /* Memory reaches half its speed on runs of so many bytes. */ \
  X(half_speed_run, 38.3) \
  /* The p of the norm that joins the times of memory, arithmetic and waiting. */ \
  X(direct_norm, 1.1) \
  X(tile_norm, 2.49) \
  X(march_norm, 3.02) \
  /* In a launch, a cycle and a wait. */ \
  X(launch_microseconds, 1.94) \
  X(warps_issued, 2.86) \
  X(lone_cycles, 1.96) \
  X(load_cycles, 1220) \
  /* The instructions for a functor's taps, its text, and each of that on integers. */ \
  X(tap, 0.796) \
  X(instruction, 0.758) \
  X(integer, 0.63) \
  /* A tap on memory, one of a gather, and what a gather loses for each 64 columns of a tile. */ \
  X(global_tap, 6.54) \
  X(gather_tap, 29.4) \
  X(gather_spread, 0.204) \
  /* A direct thread's run, each of its ports, its task, and its path at the border. */ \
  X(direct_run, 7.37) \
  X(direct_port, 4.65) \
  X(direct_task, 48.6) \
  X(edge_path, 2.32) \
  X(direct_waiting, 0.514) \
  /* A tile's thread, ports, shared words and barriers, and each register too many. */ \
  X(tile_thread, 47.6) \
  X(tile_port, 2.33) \
  X(tile_word, 2.22) \
  X(tile_barrier_cycles, 43.4) \
  X(tile_waiting, 2.12) \
  X(tile_spill, 0.0134) \
  /* A march's task, slice, ports, shuffles, moves, narrow cells and each register too many. */ \
  X(march_task, 182) \
  X(march_slice, 33.2) \
  X(march_port, 5.18) \
  X(ragged_port, 57.6) \
  X(shuffle, 1.25) \
  X(move, 2) \
  X(narrow_cell, 2.44) \
  X(march_spill, 0.00798) \
  /* Its slices near an end, those that warm it up, and a loop that outgrows the instruction cache. */ \
  X(tested_slice, 1.23) \
  X(warm_up, 0.535) \
  X(cached_instructions, 1550) \
  X(cache_misses, 0.000128) \
  /* Its waits for rows, for planes and for L2. */ \
  X(row_cycles, 547) \
  X(plane_cycles, 636) \
  X(cached_cycles, 460) \
  /* A row between stacked warps, a barrier, and a block that has nothing to overlap with. */ \
  X(handed_row, 4.08) \
  X(barrier_cycles, 61) \
  X(lone_block, 1.12)
// clang-format on

namespace headrace::kinds {

struct GpuRates {
#define HEADRACE_DECLARE_RATE(name, value) double name = value;
  HEADRACE_GPU_RATES(HEADRACE_DECLARE_RATE)
#undef HEADRACE_DECLARE_RATE
};

}  // namespace headrace::kinds
