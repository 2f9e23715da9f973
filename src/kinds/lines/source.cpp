// Folds and scans. A launch takes the header's segments of the lines of its box.
#include "codegen/kernels/shares.hpp"
#include "emit/pointwise.hpp"
#include "emit/tasks.hpp"
#include "emit/vector_loops.hpp"
#include "kinds/lines/lines.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

class LinesWriter {
 public:
  explicit LinesWriter(Function& f)
      : f_(f),
        stage_(f.graph.stages[f.group.collector.stage]),
        axis_(stage_.axis),
        scans_(stage_.op == graph::Op::scan),
        result_(f.buffer(f.group.collector.result)),
        op_(f.functor(f.group.collector.stage)),
        folding_(f.unit.module.type(detail::type_of<detail::Folding>())),
        running_(f.let("running", call("auto", folding_ + "::running", {op_}))),
        sum_type_(f.declare("Sum", {}, fmt::format("using @ = decltype({}.identity())", running_))
                      .text()) {
    const Box all = box_from(f.header("box"), f.rank);
    for (const int axis : f.axes())
      counts_[axis] = axis == axis_ ? f.header("shares")
                                    : f.let(named(axis, "lines"), all.end[axis] - all.begin[axis]);
  }

  /// A warp takes a segment along x; a thread takes any other, beside its neighbours in x.
  void write_for_gpu(const Box& box, const Worker& worker) {
    const Expr total = f_.let("segments", volume(f_, counts_) * box.frames());
    const auto for_each_segment = [&](const Worker& own, const auto& take) {
      f_.loop("number", cast(kLong, own.index), total, own.count, {}, [&](const Expr& number) {
        take(segment_at(point_numbered(f_, number, counts_, box.first_frame)));
      });
    };
    f_.await_earlier_launch();
    f_.when(
        Expr(axis_ == kX) && lesser(f_.header("depth"), f_.extent(kX)) > kernels::kShortSegment,
        [&] {
          const Interior interior = interior_of(f_, f_.group.nodes);
          for_each_segment(warp_of(f_, worker),
                           [&](const Point& place) { by_warp(place, interior); });
        },
        [&] {
          for_each_segment(thread_of(f_, worker), [&](const Point& place) { by_thread(place); });
        });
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

  const Type& total_type() const { return result_.element.name; }
  Expr converted(const Type& type, const Expr& value) const {
    return value.type() == type ? value : call(type, fmt::format("static_cast<{}>", type), {value});
  }
  Expr as_total(const Expr& value) const {
    return call(total_type(), fmt::format("{}::as_total<{}>", folding_, total_type()), {value});
  }
  void grow(const Expr& sum, const Expr& total) {
    f_.assign(sum, call(sum_type_, running_.text(), {sum, converted(sum_type_, total)}));
  }

  Expr sum_before(const Point& place) {
    Expr identity = call(sum_type_, running_.text() + ".identity", {});
    if (f_.group.collector.aux == kNone) return identity;
    const Expr before = f_.variable("before", identity);
    f_.when(place.at[axis_] > 0, [&] {
      const Buffer& totals = f_.buffer(f_.group.collector.aux);
      f_.assign(before, converted(sum_type_, load(totals.element,
                                                  address_at(f_, totals, place.moved(axis_, -1)))));
    });
    return before;
  }
  void add(const Expr& sum, const Point& point, const Expr& value) {
    grow(sum, as_total(value));
    if (scans_) store(f_, address_at(f_, result_, point), converted(total_type(), sum));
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
    const int batch = axis_ == kX || element.size() > 16 ? 1 : f_.group.nodes.size() <= 2 ? 16 : 4;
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

  void by_warp(const Point& place, const Interior& interior) {
    // It sets the order of operations, so it depends on the types alone.
    const int width = result_.element.size() <= 16 ? 4 : 1;
    // A round's few terms may be added as totals, unless those have only 16 bits.
    const bool widens = result_.element.size() < 4;
    const Type& type = widens ? sum_type_ : total_type();
    const Expr& op = widens ? running_ : op_;
    const auto combined = [&](const Expr& a, const Expr& b) {
      return call(type, op.text(), {a, b});
    };
    const Expr sum = f_.variable("sum", sum_before(place));
    const Expr end = end_of(place);
    f_.rolled_loop(
        "start", first_of(place).at[kX], end, plan::kWarpSize * width, [&](const Expr& start) {
          const Point point = place.with(kX, f_.let("x", start + lane_index() * width));
          const Expr own = f_.variable("own", call(type, op.text() + ".identity", {}));
          Exprs so_far;
          so_far.reserve(width);
          for (int i = 0; i < width; ++i) so_far.push_back(f_.variable("so_far", own));
          compute_run(f_, interior, point, end, width, {},
                      [&](const Expr& position, const Expr& value) {
                        f_.assign(own, combined(own, converted(type, as_total(value))));
                        for (int i = 0; i < width; ++i)
                          f_.when(position == i, [&] { f_.assign(so_far[i], own); });
                      });
          const Expr through_own = f_.let("through_own", effect(type, "warp_scan", {own, op}));
          if (scans_) {
            const Expr earlier = f_.let("earlier", effect(type, "from_lane<-1>", {through_own}));
            const Expr before = f_.variable("before", converted(type, sum));
            f_.when(lane_index() > 0, [&] { f_.assign(before, combined(before, earlier)); });
            for (Expr& total : so_far)
              total = f_.let("total", converted(total_type(), combined(before, total)));
            store_run(point, end, so_far);
          }
          grow(sum, f_.let("last", effect(type, "from_last_lane", {through_own})));
        });
    f_.when(lane_index() == 0, [&] { finish(place, sum); });
  }

  void store_run(const Point& point, const Expr& end, const Exprs& totals) {
    const Expr left = f_.let("left", end - point.at[kX]);
    const Expr address = address_at(f_, result_, point);
    f_.when(
        left >= totals.size() && result_.stride(kX) == result_.element.size(),
        [&] { store_row(f_, result_.element, address, totals); },
        [&] {
          for (int i = 0; i < std::ssize(totals); ++i)
            f_.when(i < left, [&] { store(f_, address + i * result_.stride(kX), totals[i]); });
        });
  }

  Function& f_;
  const graph::Stage& stage_;
  int axis_;
  bool scans_;
  const Buffer& result_;
  Expr op_;
  Type folding_;
  /// The operator that keeps a line's sum while it grows, which may be wider than a total.
  Expr running_;
  Type sum_type_;
  Coordinates counts_;
};

}  // namespace

void write_gpu_lines(Function& f, const Box& box, const Worker& worker) {
  LinesWriter(f).write_for_gpu(box, worker);
}

void write_cpu_lines(Function& f, const Box& /*box*/, const Worker& /*worker*/) {
  with_own_arguments(f, [](Function& own, const Box& box, const Worker& worker) {
    LinesWriter(own).write_for_cpu(box, worker);
  });
}

}  // namespace headrace::kinds
