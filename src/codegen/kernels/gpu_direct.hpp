// The direct kind on a GPU: each thread takes a few neighbouring elements through every node. A
// task is `depth` tiles, one below the other, so what depends on x alone is worked out once.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/pointwise.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

template <class Group, class Tile, int Width>
struct GpuDirect {
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    const Interior interior = interior_of<Group>(arguments);
    Cuts cuts = even_cuts<Tile>();
    cuts[kDown].size *= arguments.header.depth;
    for_each_task<Group::kRank>(box, cuts, worker, [&](const Box& task) {
      Memory::await_earlier_launch();
      HEADRACE_NO_UNROLL
      for (int item = simt::thread_index(); item < kItems; item += Threads) {
        run_item<Memory>(arguments, task, interior, item);
      }
    });
  }

 private:
  static constexpr int kDown = Group::kRank > 1 ? kY : kX;
  static consteval int items(int axis) { return Tile::at(axis) / (axis == kX ? Width : 1); }
  static constexpr int kItems = items(0) * items(1) * items(2) * items(3);

  template <class Memory>
  static void run_item(const Arguments& arguments, const Box& task, const Interior& interior,
                       unsigned item) {
    Point point{task.first_frame, {}};
    bool in_task = true;
    for_axes_down<Group::kRank>([&](auto axis) {
      point.at[axis] = task.begin[axis] + item % items(axis) * (axis == kX ? Width : 1);
      item /= items(axis);
      in_task &= point.at[axis] < task.end[axis];
    });
    if (!in_task) return;
    HEADRACE_NO_UNROLL
    for (; point.at[kDown] < task.end[kDown]; point.at[kDown] += Tile::at(kDown)) {
      compute_run<Group, Memory, Width>(arguments, interior, point, task.end[kX],
                                        [](int /*i*/, const auto& /*value*/) {});
    }
  }
};

}  // namespace headrace::kernels
