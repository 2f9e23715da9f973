// Records a field at chosen points without touching the kernel that computes it: the same group
// runs again on a box of one element at each point, and stores every step's value in the trace.
#pragma once

#include "codegen/kernels/collect.hpp"

namespace headrace::kernels {

/// The trace has one buffer for each of `Steps`, from the collector's on, each at its step's row.
template <class Group, class Collector, class Runner, int Steps, int IndexBytes>
struct Probe {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    const Buffer& points = arguments.buffers[Collector::kAux];
    Memory::await_earlier_launch();
    for (Index number = worker.index; number < frames_of(box) * points.extent[kX];
         number += worker.count) {
      const Point entry = point_numbered<1>(number, points.extent, box.first_frame);
      const char* coordinates = cell_of(points, entry.frame, 0, entry.at[kX]);
      Box place{entry.frame, entry.frame + 1, {}, {{1, 1, 1, 1}}};
      bool inside = true;
      for_axes<Group::kRank>([&](auto axis) {
        place.begin[axis] = index_at<Memory>(coordinates + (axis - Group::kFirstAxis) * IndexBytes);
        inside &= within(place.begin[axis], arguments.header.extent[axis]);
        place.end[axis] = inside ? place.begin[axis] + 1 : 0;
      });
      if (!inside) {
        Memory::raise(reinterpret_cast<long*>(arguments.buffers[Collector::kAlarm].data),
                      entry.at[kX] + 1);
        continue;
      }
      Arguments own = arguments;
      own.header.dense = 0;
      repeat<Steps>([&](int step) {
        Buffer& trace = own.buffers[Collector::kResult + step];
        trace = {cell_of(trace, 0, arguments.header.step + step, entry.at[kX]),
                 trace.frame_stride,
                 {},
                 {},
                 arguments.header.extent};
      });
      Runner::template run<Memory, Threads>(own, place, {0, 1}, scratch);
    }
  }

 private:
  template <class Memory>
  static Index index_at(const char* address) {
    if constexpr (IndexBytes == 8) return Memory::template load<Index>(address);
    if constexpr (IndexBytes == 4) return Memory::template load<int>(address);
    if constexpr (IndexBytes == 2) return Memory::template load<short>(address);
    return Memory::template load<signed char>(address);
  }
};

}  // namespace headrace::kernels
