// Each share is a cell of the domain, which is folded in C order into one total.
#include "codegen/kernels/shares.hpp"
#include "emit/vector_loops.hpp"
#include "kinds/cells/cells.hpp"
#include "kinds/fold_writer.hpp"
#include "kinds/shares.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

class CellsWriter : FoldWriter {
 public:
  /// The cells are those of `graph::cell_of`.
  explicit CellsWriter(Function& f) : FoldWriter(f) {
    Expr length = f.header("depth");
    for (const int axis : f.axes() | std::views::reverse) {
      const Expr extent = greater(f.extent(axis), 1);
      cell_[axis] = f.let(named(axis, "cell"), clamped(length, 1, extent));
      counts_[axis] = f.let(named(axis, "cells"), divide_up(extent, cell_[axis]));
      length = f.let("length", length / extent);
    }
  }

  void write_for_cpu(const Box& box, const Worker& worker) {
    const Interior interior = interior_of(f_, f_.group.nodes);
    for_each_own_share(f_, box, worker, [&](const Share& share) {
      const Box cell = box_of(share);
      const Expr sum = f_.variable("sum", identity());
      for_each_row(f_, cell, [&](const Point& first) {
        compute_row(f_, interior, first, cell.end[kX], false,
                    [&](const Expr& /*x*/, const Expr& value) { grow(sum, as_total(value)); });
      });
      finish(share, sum);
    });
  }

  void write_for_gpu(const Box& box, const Worker& worker) {
    const Expr shares = count_shares(f_, box);
    f_.await_earlier_launch();
    f_.when(
        f_.header("depth") > kernels::kShortSegment, [&] { by_warps(box, worker, shares); },
        [&] {
          const Worker thread = thread_of(f_, worker);
          f_.loop("number", thread.index, shares, thread.count, {},
                  [&](const Expr& number) { by_thread(share_numbered(f_, number, box)); });
        });
  }

 private:
  Box box_of(const Share& share) {
    const Point place = point_in_frame(f_, share.index, counts_, share.frame);
    Box box{share.frame, share.frame + 1, {}};
    for (const int axis : f_.axes()) {
      box.begin[axis] = f_.let(named(axis, "begin"), place.at[axis] * cell_[axis]);
      box.end[axis] =
          f_.let(named(axis, "end"), lesser(box.begin[axis] + cell_[axis], f_.extent(axis)));
    }
    return box;
  }

  void finish(const Share& share, const Expr& sum) {
    store(f_, cell_of(result_, share.frame, 0, share.index), converted(total_type(), sum));
  }

  /// Calls `visit` with each `step`-th run of a cell, from `first`, in one of its equal slices. The
  /// slices are whole rounds of a warp; a run that is past the end has no elements.
  void for_each_run(const Share& share, int run_width, const Expr& slice, const Expr& slices,
                    const Expr& first, int step,
                    const std::function<void(const Point& point, const Expr& end)>& visit) {
    const Box cell = box_of(share);
    Coordinates runs;
    for (const int axis : f_.axes()) {
      const Expr extent = cast(kInt, cell.end[axis] - cell.begin[axis]);
      runs[axis] = f_.let(named(axis, "runs"), divide_up(extent, axis == kX ? run_width : 1));
    }
    const Expr count = f_.let("runs", volume(f_, runs));
    const Expr size = f_.let("slice_size", divide_up(count, slices * step) * step);
    const Expr stop = f_.let("stop", lesser((slice + 1) * size, count));
    f_.rolled_loop("start", slice * size, stop, step, [&](const Expr& start) {
      const Expr run = f_.let("run", start + first);
      Point point = point_in_frame(f_, run, runs, share.frame);
      for (const int axis : f_.axes())
        point.at[axis] =
            f_.let(named(axis), cell.begin[axis] + point.at[axis] * (axis == kX ? run_width : 1));
      visit(point, f_.let("end", select(run < stop, cell.end[kX], point.at[kX])));
    });
  }

  void by_thread(const Share& share) {
    const Expr sum = f_.variable("sum", identity());
    for_each_run(share, 1, 0, 1, 0, 1, [&](const Point& point, const Expr& /*end*/) {
      grow(sum, as_total(compute_elements(f_, f_.group.nodes, point, 1, {})[0]));
    });
    finish(share, sum);
  }

  /// A block takes `kSlices` slices at a time, of one cell or of as many.
  void by_warps(const Box& box, const Worker& worker, const Expr& shares) {
    const Interior interior = interior_of(f_, f_.group.nodes, usual_access(f_).narrow);
    const Expr slices =
        f_.let("slices", select(f_.header("depth") > kLongestUncutCell, kSlices, 1));
    const Expr at_once = f_.let("at_once", cast(kLong, kSlices / slices));
    const auto slot = [&](const Expr& index) {
      return effect(
          sum_type_, "*",
          {call({}, fmt::format("reinterpret_cast<{}*>", sum_type_), {Expr(kAddress, "scratch")}) +
           index});
    };
    const Worker warp = warp_of(f_, {0, 1});
    f_.loop(
        "first", worker.index * at_once, shares, worker.count * at_once, {},
        [&](const Expr& first) {
          const Expr count = f_.let("count", cast(kInt, lesser(shares - first, at_once)));
          f_.rolled_loop(
              "own", cast(kInt, warp.index), count * slices, warp.count, [&](const Expr& own) {
                const Expr sum = f_.variable("sum", identity());
                for_each_run(share_numbered(f_, first + own / slices, box), width(), own % slices,
                             slices, lane_index(), plan::kWarpSize,
                             [&](const Point& point, const Expr& end) {
                               add_round(sum, interior, point, end, false);
                             });
                f_.when(lane_index() == 0, [&] { f_.run(fmt::format("{} = {}", slot(own), sum)); });
              });
          barrier(f_);
          f_.when(thread_index() < count, [&] {
            const Expr sum = f_.variable("sum", slot(thread_index()));
            f_.loop("slice", 1, slices, 1, {}, [&](const Expr& slice) { grow(sum, slot(slice)); });
            finish(share_numbered(f_, first + thread_index(), box), sum);
          });
          barrier(f_);
        });
  }

  Coordinates cell_;
  Coordinates counts_;
};

}  // namespace

void write_gpu_cells(Function& f, const Box& box, const Worker& worker) {
  CellsWriter(f).write_for_gpu(box, worker);
}

void write_cpu_cells(Function& f, const Box& /*box*/, const Worker& /*worker*/) {
  with_own_arguments(f, [](Function& own, const Box& box, const Worker& worker) {
    CellsWriter(own).write_for_cpu(box, worker);
  });
}

}  // namespace headrace::kinds
