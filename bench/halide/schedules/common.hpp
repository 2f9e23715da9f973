// The variables and schedule idioms that the Halide pipelines share.
#pragma once

#include <Halide.h>

#include <bit>
#include <cstddef>
#include <vector>

namespace bench::schedules {

using Halide::Expr;
using Halide::Func;
using Halide::ImageParam;
using Halide::TailStrategy;
using Halide::Var;

/// On a CPU: the floats of one AVX-512 vector, or of two of AVX2.
constexpr int kLanes = 16;

/// A pipeline and its inputs, in the order in which the workload lists them.
struct Scheduled {
  Halide::Pipeline pipeline;
  std::vector<Halide::Argument> inputs;
};

struct Size {
  int x = 1;
  int y = 1;
  int z = 1;
};

/// The outputs that one block computes, and those that one thread does.
struct Tiling {
  Size block;
  Size thread;
};

/// On a CPU: a task's outputs, and the rows that each stage computes in one turn. Tasks divide the
/// output, and turns a task.
struct Strips {
  Size task;
  int rows;
};

/// Each axis splits into blocks (`xo`), threads (`xi`) and a thread's own elements (`xv`).
class Schedule {
 protected:
  static void fix_extents(Halide::OutputImageParam buffer, const std::vector<int>& extents) {
    int axis = 0;
    int stride = 1;
    for (const int extent : extents) {
      buffer.dim(axis).set_estimate(0, extent);
      buffer.dim(axis++).set_bounds(0, extent).set_stride(stride);
      stride *= extent;
    }
    buffer.set_host_alignment(32);
  }

  static ImageParam input(Halide::Type type, const char* name, const std::vector<int>& extents) {
    ImageParam image(type, static_cast<int>(extents.size()), name);
    fix_extents(image, extents);
    return image;
  }

  static void output(Func f, const std::vector<int>& extents) {
    fix_extents(f.output_buffer(), extents);
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      f.bound(f.args()[axis], 0, extents[axis]).set_estimate(f.args()[axis], 0, extents[axis]);
    }
  }

  /// A third axis counts frames.
  void as_kernel(Func f, const Tiling& tiling) const {
    f.compute_root()
        .tile(x, y, xo, yo, xi, yi, tiling.block.x, tiling.block.y, TailStrategy::ShiftInwards)
        .tile(xi, yi, xv, yv, tiling.thread.x, tiling.thread.y)
        .gpu_blocks(xo, yo)
        .gpu_threads(xi, yi)
        .unroll(yv)
        .unroll(xv);
    if (f.dimensions() == 3) f.gpu_blocks(z);
  }

  void in_shared_memory(Func f, const Func& kernel, const Size& thread) const {
    f.compute_at(kernel, xo)
        .store_in(Halide::MemoryType::GPUShared)
        .tile(x, y, xi, yi, xv, yv, thread.x, thread.y, TailStrategy::RoundUp)
        .gpu_threads(xi, yi)
        .unroll(yv)
        .unroll(xv);
  }

  void in_registers(Func f, const Func& consumer) const {
    f.compute_at(consumer, xi);
    for (const Var& axis : f.args()) f.unroll(axis);
  }

  /// On a CPU: parallel tasks `xo`, each of which walks down its rows in turns `yi`.
  void as_tasks(Func f, const Strips& strips) const {
    f.tile(x, y, xo, yo, xi, yi, strips.task.x, strips.task.y, TailStrategy::RoundUp)
        .split(yi, yi, yv, strips.rows, TailStrategy::RoundUp)
        .vectorize(xi, kLanes)
        .fuse(xo, yo, xo);
    if (f.dimensions() == 3) f.fuse(xo, z, xo);
    f.parallel(xo);
  }

  /// `window`: the rows that one row of its readers needs. Halide misses most of these folds.
  void as_sliding_window(Func f, const Func& tasks, const Strips& strips, int window) const {
    if (strips.rows < strips.task.y)
      f.fold_storage(y, static_cast<int>(std::bit_ceil<unsigned>(strips.rows + window - 1)));
    f.store_at(tasks, xo).compute_at(tasks, yi).align_storage(x, kLanes).vectorize(
        x, kLanes, TailStrategy::ShiftInwards);
  }

  Var x{"x"}, xo{"xo"}, xi{"xi"}, xv{"xv"};
  Var y{"y"}, yo{"yo"}, yi{"yi"}, yv{"yv"};
  Var z{"z"}, zo{"zo"}, zi{"zi"}, zv{"zv"};
};

}  // namespace bench::schedules
