// Folds and scans. A launch takes the header's segments of the lines of its box.
#include "codegen/kernels/shares.hpp"
#include "emit/pointwise.hpp"
#include "emit/tasks.hpp"
#include "emit/vector_loops.hpp"
#include "kinds/fold_writer.hpp"
#include "kinds/lines/lines.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

class LinesWriter : FoldWriter {
 public:
  explicit LinesWriter(Function& f)
      : FoldWriter(f),
        axis_(f.graph.stages[f.group.collector.stage].axis),
        scans_(f.graph.stages[f.group.collector.stage].op == graph::Op::scan) {
    const Box all = box_from(f.header("box"), f.rank);
    for (const int axis : f.axes())
      counts_[axis] = axis == axis_ ? f.header("shares")
                                    : f.let(named(axis, "lines"), all.end[axis] - all.begin[axis]);
  }

  /// A warp takes a long segment along x, and a block 32 long ones of a scan along another axis. A
  /// thread takes any other, beside its neighbours in x.
  void write_for_gpu(const Box& box, const Worker& worker) {
    const Expr total = f_.let("segments", volume(f_, counts_) * box.frames());
    const auto for_each_segment = [&](const Worker& own, const auto& take) {
      f_.loop("number", cast(kLong, own.index), total, own.count, {}, [&](const Expr& number) {
        take(segment_at(point_numbered(f_, number, counts_, box.first_frame)));
      });
    };
    f_.await_earlier_launch();
    const auto by_threads = [&] {
      for_each_segment(thread_of(f_, worker), [&](const Point& place) { by_thread(place); });
    };
    const Expr length = f_.let("length", lesser(f_.header("depth"), f_.extent(axis_)));
    if (scans_columns(f_.graph, f_.group))
      return f_.when(
          length > kShortColumn, [&] { by_blocks(box, worker, total, length); }, by_threads);
    f_.when(
        Expr(axis_ == kX) && length > kernels::kShortSegment,
        [&] {
          const Interior interior = interior_of(f_, f_.group.nodes, usual_access(f_).narrow);
          for_each_segment(warp_of(f_, worker),
                           [&](const Point& place) { by_warp(place, interior); });
        },
        by_threads);
  }

  void write_for_cpu(const Box& box, const Worker& worker) {
    const Interior interior = interior_of(f_, f_.group.nodes);
    // Lines that advance together, so that rows are read in order.
    const int columns = axis_ == kX ? 1 : std::max(1024 / result_.element.size(), 1);
    counts_[kX] = f_.let("lines_x", divide_up(counts_[kX], columns));
    const Range own = share_of(f_, volume(f_, counts_) * box.frames(), worker.index, worker.count);
    f_.loop("number", own.begin, own.end, 1, {}, [&](const Expr& number) {
      const Point counted = point_numbered(f_, number, counts_, box.first_frame);
      const Point place = segment_at(counted.with(kX, counted.at[kX] * columns));
      if (axis_ != kX) return down_columns(place, columns, interior);
      const Expr sum = f_.variable("sum", sum_before(place));
      const Point first = first_of(place);
      compute_row(f_, interior, first, end_of(place), false,
                  [&](const Expr& x, const Expr& value) { add(sum, first.with(kX, x), value); });
      finish(place, sum);
    });
  }

 private:
  /// Turns a place among the launch's segments into one among all. It has the segment's number
  /// along the axis.
  Point segment_at(Point place) {
    const Box all = box_from(f_.header("box"), f_.rank);
    for (const int axis : f_.axes())
      place.at[axis] =
          f_.let(named(axis),
                 place.at[axis] + (axis == axis_ ? f_.header("first_share") : all.begin[axis]));
    return place;
  }
  Point first_of(const Point& place) {
    return place.with(axis_, f_.let("first", place.at[axis_] * f_.header("depth")));
  }
  Expr end_of(const Point& place) {
    return f_.let("end", lesser((place.at[axis_] + 1) * f_.header("depth"), f_.extent(axis_)));
  }

  Expr sum_before(const Point& place) {
    if (f_.group.collector.aux == kNone) return identity();
    const Expr before = f_.variable("before", identity());
    f_.when(place.at[axis_] > 0, [&] {
      const Buffer& totals = f_.buffer(f_.group.collector.aux);
      f_.assign(before, converted(sum_type_, load(totals.element,
                                                  address_at(f_, totals, place.moved(axis_, -1)))));
    });
    return before;
  }
  void add(const Expr& sum, const Point& point, const Expr& value) {
    grow(sum, as_total(value));
    if (scans_) give(point, sum);
  }
  bool is_stored() const {
    return f_.group.ports[f_.group.collector.result].role == plan::Role::written;
  }
  void give(const Point& point, const Expr& so_far) {
    const Expr total = f_.let("total", converted(total_type(), so_far));
    if (is_stored()) store(f_, address_at(f_, result_, point), total);
    compute_epilogue(f_, point, {total});
  }
  void finish(const Point& place, const Expr& sum) {
    if (!scans_) store(f_, address_at(f_, result_, place), converted(total_type(), sum));
  }

  void down_columns(const Point& place, int columns, const Interior& interior) {
    const Expr begin = place.at[kX];
    const Expr end = f_.let("end", lesser(begin + columns, f_.header("box.end[3]")));
    const Type type = fmt::format("Array<{}, {}>", sum_type_, columns);
    const Expr sums = f_.variable("sums", call(type, fmt::format("zeroed<{}>", type), {}));
    const auto sum_at = [&](const Expr& x) {
      return item(sum_type_, member({}, sums, ".items"), x - begin);
    };
    f_.loop("x", begin, end, 1, {},
            [&](const Expr& x) { f_.assign(sum_at(x), sum_before(place.with(kX, x))); });
    f_.loop(named(axis_), first_of(place).at[axis_], end_of(place), 1, {}, [&](const Expr& index) {
      const Point row = place.with(axis_, index);
      compute_row(f_, interior, row, end, true, [&](const Expr& x, const Expr& value) {
        add(sum_at(x), row.with(kX, x), value);
      });
    });
    f_.loop("x", begin, end, 1, {}, [&](const Expr& x) { finish(place.with(kX, x), sum_at(x)); });
  }

  void by_thread(const Point& place) {
    const Element element = f_.element(*f_.group.nodes.back().type);
    // Loads that a lone thread has under way.
    const int batch = axis_ == kX || element.size() > 16      ? 1
                      : f_.group.nodes.size() <= 2 && !scans_ ? 16
                                                              : 4;
    const Expr sum = f_.variable("sum", sum_before(place));
    const Expr end = end_of(place);
    f_.rolled_loop(named(axis_), first_of(place).at[axis_], end, batch, [&](const Expr& index) {
      const Expr count = f_.let("count", cast(kInt, lesser(end - index, batch)));
      const auto is_there = [&](int i) { return Expr(i == 0) || i < count; };
      Exprs values;
      for (int i = 0; i < batch; ++i) {
        const Expr& value = values.emplace_back(f_.variable("value", element.zero()));
        f_.when(is_there(i), [&] {
          f_.assign(value,
                    compute_elements(f_, f_.group.nodes, place.with(axis_, index + i), 1, {})[0]);
        });
      }
      for (int i = 0; i < batch; ++i)
        f_.when(is_there(i), [&] { add(sum, place.with(axis_, index + i), values[i]); });
    });
    finish(place, sum);
  }

  /// A lane has a column. Lanes and warps beyond the last repeat it, and store nothing.
  void by_blocks(const Box& box, const Worker& worker, const Expr& total, const Expr& length) {
    const Expr warp = f_.let("warp", cast(kInt, warp_of(f_, {0, 1}).index));
    const auto lanes = [](const Expr& blocks) { return cast(kLong, blocks) * plan::kWarpSize; };
    f_.loop("first", lanes(worker.index), total, lanes(worker.count), {}, [&](const Expr& first) {
      const Expr number = f_.let("number", first + lane_index());
      const Point place =
          segment_at(point_numbered(f_, lesser(number, total - 1), counts_, box.first_frame));
      scan_column(place, length, f_.let("warp", lesser(warp, kColumnWarps - 1)),
                  f_.let("stores", number < total && warp < kColumnWarps));
      barrier(f_);  // the next columns use the same scratch
    });
  }

  /// Each turn loads for the next round, and then scans what the turn before has loaded.
  void scan_column(const Point& place, const Expr& length, const Expr& warp, const Expr& stores) {
    constexpr int kRound = kColumnWarps * kColumnRun;
    const Type& type = round_type();
    const Expr sum = f_.variable("sum", sum_before(place));
    const Expr own = f_.let("own", first_of(place).at[axis_] + warp * kColumnRun);
    const Expr end = end_of(place);
    Exprs next;
    while (std::ssize(next) < kColumnRun) next.push_back(f_.variable("next", round_identity()));
    f_.rolled_loop("done", cast(kLong, -kRound), length, kRound, [&](const Expr& done) {
      const Expr index = f_.let("index", own + done);
      Exprs so_far;
      for (const Expr& value : next)
        so_far.push_back(f_.let("so_far", so_far.empty() ? value : combined(so_far.back(), value)));
      for (int i = 0; i < kColumnRun; ++i) {
        f_.assign(next[i], round_identity());
        f_.when(index + (kRound + i) < end, [&] {
          const Point point = place.with(axis_, index + (kRound + i));
          f_.assign(
              next[i],
              converted(type, as_total(compute_elements(f_, f_.group.nodes, point, 1, {})[0])));
        });
      }
      f_.when(done >= 0, [&] {
        const Expr before = totals_before(sum, so_far.back(), warp, cast(kInt, done / kRound) & 1);
        for (int i = 0; i < kColumnRun; ++i) {
          f_.when(stores && index + i < end,
                  [&] { give(place.with(axis_, index + i), combined(before, so_far[i])); });
        }
      });
    });
  }

  /// The total of all before this warp's run. Adds every warp's `own` to the sum.
  Expr totals_before(const Expr& sum, const Expr& own, const Expr& warp, const Expr& half) {
    const Type& type = round_type();
    const Expr first = f_.let("first_slot", half * (kColumnWarps * plan::kWarpSize) + lane_index());
    const auto slot = [&](const Expr& number) {
      return round_slot(first + number * plan::kWarpSize);
    };
    f_.run("{} = {}", slot(warp), own);
    barrier(f_);
    const Expr round = f_.variable("round", round_identity());
    const Expr earlier = f_.variable("earlier", round);
    f_.loop("other", 0, kColumnWarps, 1, {}, [&](const Expr& other) {
      f_.when(other == warp, [&] { f_.assign(earlier, round); });
      f_.assign(round, combined(round, slot(other)));
    });
    const Expr before = f_.let("before", combined(converted(type, sum), earlier));
    grow(sum, round);
    return before;
  }

  void by_warp(const Point& place, const Interior& interior) {
    const Expr sum = f_.variable("sum", sum_before(place));
    const Expr end = end_of(place);
    f_.rolled_loop(
        "start", first_of(place).at[kX], end, plan::kWarpSize * width(), [&](const Expr& start) {
          const Point point = place.with(kX, f_.let("x", start + lane_index() * width()));
          Exprs so_far;
          while (scans_ && std::ssize(so_far) < width())
            so_far.push_back(f_.variable("so_far", round_identity()));
          const Expr through = fold_round(interior, point, end, so_far);
          if (scans_) store_run(point, end, totals_of_run(sum, through, so_far));
          grow(sum, f_.let("last", effect(round_type(), "from_last_lane", {through})));
        });
    f_.when(lane_index() == 0, [&] { finish(place, sum); });
  }

  Exprs totals_of_run(const Expr& sum, const Expr& through, Exprs so_far) {
    const Expr earlier = f_.let("earlier", effect(round_type(), "from_lane<-1>", {through}));
    const Expr before = f_.variable("before", converted(round_type(), sum));
    f_.when(lane_index() > 0, [&] { f_.assign(before, combined(before, earlier)); });
    for (Expr& total : so_far)
      total = f_.let("total", converted(total_type(), combined(before, total)));
    return so_far;
  }

  void store_run(const Point& point, const Expr& end, const Exprs& totals) {
    const Expr left = f_.let("left", end - point.at[kX]);
    f_.when(
        left >= totals.size() && result_.stride(kX) == result_.element.size() &&
            (Expr(f_.group.epilogue.empty()) || f_.header("dense") != 0),
        [&] {
          if (is_stored()) store_row(f_, result_.element, address_at(f_, result_, point), totals);
          compute_epilogue(f_, point, totals, {Known::dense});
        },
        [&] {
          for (int i = 0; i < std::ssize(totals); ++i)
            f_.when(i < left, [&] { give(point.moved(kX, i), totals[i]); });
        });
  }

  int axis_;
  bool scans_;
  Coordinates counts_;
};

}  // namespace

void write_lines(Function& f, const Box& box, const Worker& worker) {
  write_for_device<LinesWriter>(f, box, worker);
}

}  // namespace headrace::kinds
