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
  explicit CellsWriter(Function& f)
      : FoldWriter(f, kRun), is_one_cell_(f.graph.result_of(f.group.collector.stage).rank == 0) {
    Expr length = f.header("depth");
    for (const int axis : f.axes() | std::views::reverse) {
      const Expr extent = greater(f.extent(axis), 1);
      cell_[axis] = f.let(named(axis, "cell"), is_one_cell_ ? extent : clamped(length, 1, extent));
      counts_[axis] =
          is_one_cell_ ? 1 : f.let(named(axis, "cells"), divide_up(extent, cell_[axis]));
      length = f.let("length", length / extent);
    }
  }

  void write_for_cpu(const Box& box, const Worker& worker) {
    const Interior interior = interior_of(f_, f_.group.nodes);
    for_each_own_share(f_, box, worker, [&](const Share& share) {
      const Box cell = box_of(share);
      const Expr sum = f_.variable("sum", identity());
      for_each_row(f_, cell,
                   [&](const Point& first) { add_row(sum, interior, first, cell.end[kX]); });
      finish(place_of(share), sum);
    });
  }

  void write_for_gpu(const Box& box, const Worker& worker) {
    const Expr shares = is_one_cell_ ? box.frames() : count_shares(f_, box);
    f_.when(
        f_.header("depth") > kernels::kShortSegment, [&] { by_blocks(box, worker, shares); },
        [&] {
          f_.await_earlier_launch();
          const Worker thread = thread_of(f_, worker);
          f_.loop("number", thread.index, shares, thread.count, {},
                  [&](const Expr& number) { by_thread(share_at(number, box)); });
        });
  }

 private:
  /// Long enough for its arithmetic to outweigh finding its place and joining the lanes.
  static constexpr int kRun = 8;

  Share share_at(const Expr& number, const Box& box) {
    if (is_one_cell_) return {box.first_frame + number, cast(kLong, 0)};
    return share_numbered(f_, number, box);
  }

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

  Expr place_of(const Share& share) {
    return f_.let("total_at", cell_of(result_, share.frame, 0, share.index));
  }
  void finish(const Expr& place, const Expr& sum) {
    store(f_, place, converted(total_type(), sum));
  }

  /// On a CPU: pieces of the row are computed and then folded pair by pair, both in vectors.
  void add_row(const Expr& sum, const Interior& interior, const Point& first, const Expr& end) {
    const int piece = 2 * rounds_in_batch(result_.element.size());
    const auto put = [&](const Expr& i, const Expr& term) {
      f_.run("{} = {}", round_slot(i), term);
    };
    f_.loop("start", first.at[kX], end, piece, {}, [&](const Expr& start) {
      const Expr stop = f_.let("stop", lesser(start + piece, end));
      compute_row(f_, interior, first.with(kX, start), stop, true,
                  [&](const Expr& x, const Expr& value) {
                    put(x - start, converted(round_type(), as_total(value)));
                  });
      const Expr count = f_.variable("count", stop - start);
      f_.block(fmt::format("while ({})", count > 1), [&] {
        const Expr pairs = f_.let("pairs", count >> 1);
        f_.loop("i", cast(kLong, 0), pairs, 1, "HEADRACE_VECTORISE",
                [&](const Expr& i) { put(i, combined(round_slot(2 * i), round_slot(2 * i + 1))); });
        f_.when((count & 1) != 0, [&] { put(pairs, round_slot(count - 1)); });
        f_.assign(count, count - pairs);
      });
      grow(sum, round_slot(0));
    });
  }

  /// The place of a cell's run with this number in C order, and where its row ends. A run that is
  /// past the last has no elements.
  std::pair<Point, Expr> run_in(const Box& cell, const Expr& run, int run_width) {
    const Coordinates runs = runs_of(cell, run_width);
    Point point = point_in_frame(f_, run, runs, cell.first_frame);
    for (const int axis : f_.axes())
      point.at[axis] =
          f_.let(named(axis), cell.begin[axis] + point.at[axis] * (axis == kX ? run_width : 1));
    return {point, f_.let("end", select(run < volume(f_, runs), cell.end[kX], point.at[kX]))};
  }

  Coordinates runs_of(const Box& cell, int run_width) {
    Coordinates runs;
    for (const int axis : f_.axes()) {
      const Expr extent = cast(kInt, cell.end[axis] - cell.begin[axis]);
      runs[axis] = f_.let(named(axis, "runs"), divide_up(extent, axis == kX ? run_width : 1));
    }
    return runs;
  }

  void by_thread(const Share& share) {
    const Expr sum = f_.variable("sum", identity());
    const Box cell = box_of(share);
    f_.rolled_loop("run", 0, volume(f_, runs_of(cell, 1)), 1, [&](const Expr& run) {
      const Point point = run_in(cell, run, 1).first;
      grow(sum, as_total(compute_elements(f_, f_.group.nodes, point, 1, {})[0]));
    });
    finish(place_of(share), sum);
  }

  /// The warps of a block take a cell's rounds in turn, so they read side by side. After each batch
  /// one warp for each cell folds the rounds' totals.
  void by_blocks(const Box& box, const Worker& worker, const Expr& shares) {
    const Interior interior = interior_of(f_, f_.group.nodes, usual_access(f_).narrow);
    const int batch = rounds_in_batch(result_.element.size());
    const Expr at_once =
        f_.let("at_once", select(f_.header("depth") > kLongestShortCell, 1, kShortCellsInBlock));
    const Expr rounds = f_.let(
        "rounds", divide_up(volume(f_, runs_of({0, 1, {}, cell_}, width())), plan::kWarpSize));
    const Worker warps = warp_of(f_, {0, 1});
    const Expr warp = cast(kInt, warps.index);
    const Expr stride = cast(kLong, worker.count) * at_once;
    f_.loop(
        "first", cast(kLong, worker.index) * at_once, shares, stride, {}, [&](const Expr& first) {
          const Expr cells = f_.let("cells", cast(kInt, lesser(shares - first, at_once)));
          const Expr sum = f_.variable("sum", identity());
          const Expr total_at = place_of(share_at(first + lesser(warp, cells - 1), box));
          f_.rolled_loop("done", 0, rounds, batch, [&](const Expr& done) {
            const Expr count = f_.let("count", lesser(rounds - done, batch));
            f_.rolled_loop("own", 0, cells, 1, [&](const Expr& own) {
              const Box cell = box_of(share_at(first + own, box));
              const Expr turn = cast(kInt, cast(kUnsigned, warp + own * 2) % warps.count);
              f_.rolled_loop("round", turn, count, warps.count, [&](const Expr& round) {
                const auto [point, end] = run_in(
                    cell, f_.let("run", (done + round) * plan::kWarpSize + lane_index()), width());
                // In the loop, so that all before it overlaps the launch before.
                await_after(f_, count, {total_at});
                const Expr total = fold_round(interior, point, end);
                f_.when(lane_index() == plan::kWarpSize - 1,
                        [&] { f_.run("{} = {}", round_slot(own * count + round), total); });
              });
            });
            f_.await_earlier_launch();  // a warp may have had no round
            barrier(f_);
            f_.when(warp < cells, [&] { add_rounds(sum, warp * count, count, batch); });
            barrier(f_);
          });
          f_.when(warp < cells && lane_index() == plan::kWarpSize - 1,
                  [&] { finish(total_at, sum); });
        });
  }

  /// To the last lane's sum.
  void add_rounds(const Expr& sum, const Expr& first, const Expr& count, int batch) {
    const int each = batch / plan::kWarpSize;
    const Expr own = f_.variable("own", round_identity());
    f_.rolled_loop(
        "round", lane_index() * each, lesser((lane_index() + 1) * each, count), 1,
        [&](const Expr& round) { f_.assign(own, combined(own, round_slot(first + round))); });
    grow(sum, through_lane(own));
  }

  /// The totals of a frame's cells are folded as one, whose place needs no division.
  bool is_one_cell_;
  Coordinates cell_;
  Coordinates counts_;
};

}  // namespace

void write_cells(Function& f, const Box& box, const Worker& worker) {
  write_for_device<CellsWriter>(f, box, worker);
}

}  // namespace headrace::kinds
