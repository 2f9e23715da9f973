#include "emit/tasks.hpp"

namespace headrace::emit {
namespace {

/// Unsigned, a GPU divides in 32 bits where the values allow.
const Type& unsigned_of(const Type& type) {
  return type == kInt || type == kUnsigned ? kUnsigned : kUnsignedLong;
}

/// Takes the digits of `rest` from the last axis down to `first`, and leaves what is above them.
Coordinates take_digits(Function& f, Expr& rest, const Coordinates& counts, int first,
                        const Type& type) {
  Coordinates at;
  for (int axis = kX; axis >= first; --axis) {
    const Expr count = cast(rest.type(), counts[axis]);
    const Expr above = f.let("rest", rest / count);
    at[axis] = f.let(named(axis), cast(type, rest - above * count));
    rest = above;
  }
  return at;
}

void nest_rows(Function& f, const Box& box, int axis, const Point& point,
               const std::function<void(const Point&)>& body) {
  if (axis == kX) return body(point.with(kX, box.begin[kX]));
  f.loop(named(axis), box.begin[axis], box.end[axis], 1, {},
         [&](const Expr& index) { nest_rows(f, box, axis + 1, point.with(axis, index), body); });
}

}  // namespace

Cuts even_cuts(const graph::Extents& tile) {
  return {{{tile[0]}, {tile[1]}, {tile[2]}, {tile[3]}}};
}

void for_each_task(Function& f, const Box& box, const Cuts& cuts, const Worker& worker,
                   const Type& index_type, const std::function<void(const Box& task)>& body) {
  const Type& wide = unsigned_of(index_type);
  Coordinates counts;
  Expr total = cast(kUnsigned, box.frames());
  for (const int axis : f.axes()) {
    const auto& [size, extra_first, extra_last] = cuts[axis];
    const Expr length =
        cast(index_type, box.end[axis] - box.begin[axis]) - extra_first - extra_last;
    counts[axis] =
        f.let(named(axis, "tasks"),
              cast(kUnsigned, divide_up(cast(wide, greater(length, 1)), cast(wide, size))));
    total = total * counts[axis];
  }
  f.rolled_loop("task", worker.index, f.let("tasks", total), worker.count, [&](const Expr& number) {
    Box task;
    Expr rest = number;
    for (const int axis : f.axes() | std::views::reverse) {
      const Expr place = f.let(named(axis, "task"), rest % counts[axis]);
      rest = f.let("rest", rest / counts[axis]);
      const Expr size = cast(index_type, cuts[axis].size);
      const Expr first = cast(index_type, box.begin[axis]);
      const Expr start = f.let(named(axis, "start"),
                               first + cuts[axis].extra_first + cast(index_type, place) * size);
      task.begin[axis] = f.let(named(axis, "begin"),
                               select(place == 0 && cuts[axis].extra_first != 0, first, start));
      task.end[axis] =
          f.let(named(axis, "end"),
                select(place + 1 == counts[axis], cast(index_type, box.end[axis]), start + size));
    }
    task.first_frame = f.let("frame", box.first_frame + rest);
    task.end_frame = task.first_frame + 1;
    body(task);
  });
}

void for_each_row(Function& f, const Box& box, const std::function<void(const Point&)>& body) {
  nest_rows(f, box, graph::first_axis(f.rank), {box.first_frame, {}}, body);
}

Worker warp_of(Function& f, const Worker& block) {
  const int warps = f.threads / plan::kWarpSize;
  if (warps == 1) return block;
  // The shuffle tells the compiler that the whole warp takes the same branches.
  const Expr warp =
      f.let("warp", effect(kUnsigned, "simt::shuffle", {thread_index() / plan::kWarpSize, 0}));
  return {block.index * warps + warp, block.count * warps};
}

Worker thread_of(Function& f, const Worker& block) {
  return {cast(kLong, block.index) * f.threads + thread_index(),
          cast(kLong, block.count) * f.threads};
}

Expr volume(const Function& f, const Coordinates& counts) {
  Expr total = 1;
  for (const int axis : f.axes()) total = total * counts[axis];
  return total;
}

Coordinates extents_of(const Function& f) {
  Coordinates extents{1, 1, 1, 1};
  for (const int axis : f.axes()) extents[axis] = f.extent(axis);
  return extents;
}

Point point_numbered(Function& f, const Expr& number, const Coordinates& counts,
                     const Expr& first_frame) {
  Expr rest = cast(kUnsignedLong, number);
  const Coordinates at = take_digits(f, rest, counts, graph::first_axis(f.rank), kLong);
  return {f.let("frame", first_frame + cast(kLong, rest)), at};
}

Point point_in_frame(Function& f, const Expr& number, const Coordinates& counts,
                     const Expr& frame) {
  const Type& wide = unsigned_of(number.type());
  const Type& type = wide == kUnsigned ? kInt : kLong;
  const int first = graph::first_axis(f.rank);
  Expr rest = cast(wide, number);
  Coordinates at = take_digits(f, rest, counts, first + 1, type);
  at[first] = f.let(named(first), cast(type, rest));
  return {frame, at};
}

Range share_of(Code& code, const Expr& total, const Expr& index, const Expr& count) {
  const Expr all = code.let("total", total);
  const Expr size = code.let("share_size", divide_up(all, cast(kLong, count)));
  const Expr number = cast(kLong, index);
  return {code.let("share_begin", lesser(number * size, all)),
          code.let("share_end", lesser((number + 1) * size, all))};
}

}  // namespace headrace::emit
