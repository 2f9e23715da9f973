// Cuts a box into tasks. The host includes this header too, to size its launches.
#pragma once

#include "codegen/kernels/arguments.hpp"

namespace headrace::kernels {

/// One of `count` workers that share a box takes every `count`-th task, from `index`.
struct Worker {
  unsigned index;
  unsigned count;
};

/// The kernel of one group, whose workers share the box of its arguments.
template <class Runner>
struct OneGroup {
  using Arguments = typename Runner::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, Worker worker, char* scratch) {
    Runner::template run<Memory, Threads>(arguments, arguments.header.box, worker, scratch);
  }
};

/// Along one axis: tasks of `size` elements. The first and last may take more where they need no
/// halo on their outer side.
struct Cut {
  Index size;
  Index extra_first = 0;
  Index extra_last = 0;

  template <class Int>
  constexpr Int count(Int length) const {
    // Unsigned, a GPU divides in 32 bits where the values allow.
    using Unsigned = Either<sizeof(Int) == sizeof(int), unsigned, unsigned long>;
    return static_cast<Int>(divide_up<Unsigned>(
        greater<Int>(length - static_cast<Int>(extra_first + extra_last), 1), size));
  }
};
using Cuts = Array<Cut, kAxes>;

template <class Tile>
consteval Cuts even_cuts() {
  return {{{Tile::at(0)}, {Tile::at(1)}, {Tile::at(2)}, {Tile::at(3)}}};
}

inline constexpr int kWarpSize = 32;

/// The strips of marching warps, whose outer `left` and `right` columns only feed the others.
constexpr Cut strip_cut(const Box& box, Index extent, int lane_width, int left, int right,
                        bool periodic) {
  return {kWarpSize * lane_width - left - right, !periodic && box.begin[kX] == 0 ? left : 0,
          !periodic && box.end[kX] == extent ? right : 0};
}

/// Calls `visit` with the box of each of the worker's tasks. `box` is not empty, and has fewer
/// than 2^31 tasks. Its coordinates plus a task's size fit in `Int`.
template <int Rank, class Int = Index, class Visit>
void for_each_task(const Box& box, const Cuts& cuts, Worker worker, Visit visit) {
  Array<unsigned, kAxes> counts{};
  auto total = static_cast<unsigned>(box.end_frame - box.first_frame);
  for_axes<Rank>([&](auto axis) {
    counts[axis] =
        static_cast<unsigned>(cuts[axis].count(static_cast<Int>(box.end[axis] - box.begin[axis])));
    total *= counts[axis];
  });
  HEADRACE_NO_UNROLL
  for (unsigned number = worker.index; number < total; number += worker.count) {
    Box task{0, 0, {{0, 0, 0, 0}}, {{1, 1, 1, 1}}};
    unsigned rest = number;
    for_axes_down<Rank>([&](auto axis) {
      const unsigned place = rest % counts[axis];
      rest /= counts[axis];
      const auto size = static_cast<Int>(cuts[axis].size);
      const Int start = static_cast<Int>(box.begin[axis] + cuts[axis].extra_first) +
                        static_cast<Int>(place) * size;
      const bool widened = place == 0 && cuts[axis].extra_first != 0;
      task.begin[axis] = widened ? static_cast<Int>(box.begin[axis]) : start;
      task.end[axis] = place + 1 == counts[axis] ? static_cast<Int>(box.end[axis]) : start + size;
    });
    task.first_frame = box.first_frame + rest;
    task.end_frame = task.first_frame + 1;
    visit(task);
  }
}

}  // namespace headrace::kernels
