// The direct kind on a CPU: one vectorised loop a row through every node.
#pragma once

#include "codegen/kernels/cpu_rows.hpp"

namespace headrace::kernels {

template <class Group, class Tile>
struct CpuDirect {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  [[gnu::flatten]] static void run(const Arguments& shared, const Box& box, Worker worker,
                                   char* /*scratch*/) {
    const Arguments arguments = shared;  // no store can alias a local copy
    const Interior interior = interior_of<Group>(arguments);
    for_each_task<Group::kRank>(box, even_cuts<Tile>(), worker, [&](const Box& task) {
      for_each_row(task, [&](const Point& first) {
        compute_row<Group, true>(arguments, interior, first, task.end[kX],
                                 [](Index /*x*/, const auto& /*value*/) {});
      });
    });
  }
};

}  // namespace headrace::kernels
