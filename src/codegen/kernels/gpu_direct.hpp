// The direct kind on a GPU: each thread takes a few neighbouring elements through every node. A
// task is `depth` tiles, one below the other, so what depends on x alone is worked out once.
#pragma once

#include "codegen/kernels/gpu_patch.hpp"
#include "codegen/kernels/gpu_rest.hpp"
#include "codegen/kernels/gpu_run.hpp"

namespace headrace::kernels {

/// `Stored` lists the group's `Finer` stages.
template <class Group, class Tile, int Width, class HeldTables, class... Stored>
struct GpuDirect {
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    Box done = corner_of(box);
    if (is_usual<Group>(arguments.header) && HeldTables::fit(arguments)) {
      const Interior interior = interior_for<Group, Usual<Group, Memory>>(arguments);
      if constexpr (!kPatches)
        return run_tasks<Memory, Threads>(arguments, box, interior, worker, scratch);
      done = whole_patches(box, interior);
      if (done.end[kX] > done.begin[kX])
        run_tasks<Memory, Threads>(arguments, done, interior, worker, scratch);
      if (leaves_nothing(arguments, box, done)) return;
    }
    Memory::await_earlier_launch();
    compute_rest<Group, Memory, Threads, Stored...>(arguments, box, done, worker);
  }

 private:
  static constexpr bool kPatches = sizeof...(Stored) > 0 || HeldTables::kAny;
  static constexpr int kDown = Group::kRank > 1 ? kY : kX;
  static consteval int items(int axis) { return Tile::at(axis) / (axis == kX ? Width : 1); }
  static constexpr int kItems = items(0) * items(1) * items(2) * items(3);

  /// The part of `box` that is made of whole runs in the interior, or its corner.
  static Box whole_patches(const Box& box, const Interior& interior) {
    Box inner = box;
    bool empty = false;
    for_axes<Group::kRank>([&](auto axis) {
      const int unit = axis == kX ? Width : 1;
      inner.begin[axis] = (greater(box.begin[axis], interior.begin[axis]) + unit - 1) & -unit;
      inner.end[axis] = lesser(box.end[axis], interior.end[axis]) & -unit;
      empty |= inner.end[axis] <= inner.begin[axis];
    });
    return empty ? corner_of(box) : inner;
  }

  /// The common case, which is quicker to see than for `compute_rest` to find.
  static bool leaves_nothing(const Arguments& arguments, const Box& box, const Box& done) {
    using Int = IndexOf<Usual<Group, GpuMemory>>;
    Int differences = done.end[kX] > done.begin[kX] ? 0 : 1;
    for_axes<Group::kRank>([&]<int Axis>(Constant<Axis>) {
      differences |=
          static_cast<Int>((box.begin[Axis] ^ done.begin[Axis]) | (box.end[Axis] ^ done.end[Axis]));
      ((differences |= static_cast<Int>(arguments.buffers[Stored::kBuffer].extent[Axis] ^
                                        arguments.header.extent[Axis] * Stored::scale(Axis))),
       ...);
    });
    return differences == 0;
  }

  template <class AnyMemory, int Threads>
  static void run_tasks(const Arguments& arguments, const Box& box, const Interior& interior,
                        Worker worker, char* scratch) {
    using Memory = Usual<Group, AnyMemory>;
    Cuts cuts = even_cuts<Tile>();
    cuts[kDown].size *= arguments.header.depth;
    if constexpr (kIsNarrow<Memory>) cuts[kDown].size = lesser(cuts[kDown].size, kMaxNarrowIndex);
    for_each_task<Group::kRank, IndexOf<Memory>>(box, cuts, worker, [&](const Box& task) {
      if constexpr (HeldTables::kAny) {
        Memory::await_earlier_launch();
        HeldTables::template fill<Memory, Threads>(arguments, task.first_frame, scratch);
        simt::barrier();
      }
      HEADRACE_NO_UNROLL
      for (int item = simt::thread_index(); item < kItems; item += Threads) {
        run_item<Memory>(arguments, task, interior, item, scratch);
        if constexpr (kItems <= Threads) break;
      }
      if constexpr (HeldTables::kAny) simt::barrier();  // the next task writes the same scratch
    });
  }

  template <class Memory>
  static void run_item(const Arguments& arguments, const Box& task, const Interior& interior,
                       unsigned item, const char* scratch) {
    using Int = IndexOf<Memory>;
    Point point{task.first_frame, {}};
    bool in_task = true;
    for_axes_down<Group::kRank>([&](auto axis) {
      const Int place = static_cast<Int>(task.begin[axis]) +
                        static_cast<int>(item % items(axis)) * (axis == kX ? Width : 1);
      item /= items(axis);
      point.at[axis] = place;
      in_task &= place < static_cast<Int>(task.end[axis]);
    });
    Memory::await_earlier_launch();
    if (!in_task) return;
    HEADRACE_NO_UNROLL
    for (auto down = static_cast<Int>(point.at[kDown]); down < static_cast<Int>(task.end[kDown]);
         down += Tile::at(kDown)) {
      point.at[kDown] = down;
      if constexpr (kPatches) {
        const bool last = down + Tile::at(kDown) >= static_cast<Int>(task.end[kDown]);
        PatchRun<Group, Memory, Width, HeldTables, Stored...>::compute(arguments, scratch, point,
                                                                       last ? 0 : Tile::at(kDown));
      } else {
        compute_run<Group, Memory, Width, Known::dense>(arguments, interior, point,
                                                        static_cast<Int>(task.end[kX]),
                                                        [](int /*i*/, const auto& /*value*/) {});
      }
    }
  }
};

}  // namespace headrace::kernels
