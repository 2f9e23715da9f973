// The direct kind on a CPU: one vectorised loop a row through every node.
#pragma once

#include "codegen/kernels/cpu_rows.hpp"
#include "codegen/kernels/pointwise.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

template <class Group, class Tile>
struct CpuDirect {
  using Arguments = typename Group::Arguments;

  [[gnu::flatten]] static void run(const Arguments& shared, const Box& box, Worker worker,
                                   char* /*scratch*/) {
    const Arguments arguments = shared;  // no store can alias a local copy
    const Interior interior = interior_of<Group>(arguments);
    for_each_task<Group::kRank>(box, even_cuts<Tile>(), worker, [&](const Box& task) {
      for_each_row(task,
                   [&](const Point& first) { run_row(arguments, interior, first, task.end[kX]); });
    });
  }

 private:
  static void run_row(const Arguments& arguments, const Interior& interior, Point point,
                      Index end) {
    Index fast_end = lesser(interior.end[kX], end);
    for (int axis = Group::kFirstAxis; axis < kX; ++axis) {
      if (!interior.holds(axis, point.at[axis], 1)) fast_end = 0;
    }
    for (Index x = point.at[kX]; x < end;) {
      if (x < interior.begin[kX] || x >= fast_end) {
        point.at[kX] = x++;
        compute_elements<Group, CpuMemory, 1, false>(arguments, point);
        continue;
      }
      HEADRACE_VECTORISE
      for (; x < fast_end; ++x) {
        point.at[kX] = x;
        compute_elements<Group, CpuMemory, 1, true>(arguments, point);
      }
    }
  }
};

}  // namespace headrace::kernels
