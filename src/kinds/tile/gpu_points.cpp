#include "kinds/tile/gpu_points.hpp"

#include "emit/marks.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

/// Whole tasks of `box`. It may be empty.
Box box_near(Function& f, const Box& box, const Expr& frame, const Expr& table) {
  Box near{frame, frame + 1, {}};
  for (const int axis : f.axes()) {
    Expr begin = box.begin[axis];
    Expr end = box.end[axis];
    for (int number = 0; const plan::Mark* mark : first_marks(f.group)) {
      const Expr is_own = table == number++;
      const Marker marker(f, *mark, frame, 0);
      if (marker.injects() && f.group.periodic[axis]) continue;
      const graph::Interval halo = (marker.injects() ? f.group.halo : plan::kNoHalo)[axis];
      begin = select(is_own, marker.low(axis) - (halo.end - 1), begin);
      end = select(is_own, marker.high(axis) + (1 - halo.begin), end);
    }
    const auto offset = [&](const Expr& index) {
      const Expr inside = lesser(greater(index, box.begin[axis]), box.end[axis]);
      return f.let("offset", cast(kUnsigned, inside - box.begin[axis]));
    };
    const Expr tile = cast(kUnsigned, f.layout.tile[axis]);
    near.begin[axis] =
        f.let(named(axis, "near_begin"), box.begin[axis] + offset(begin) / tile * tile);
    near.end[axis] =
        f.let(named(axis, "near_end"),
              lesser(box.begin[axis] + divide_up(offset(end), tile) * tile, box.end[axis]));
  }
  return near;
}

}  // namespace

void for_each_task_near_points(Function& f, const Box& box, const Worker& worker,
                               const std::function<void(const Box&, const Expr&)>& body) {
  const Expr tables = cast(kUnsigned, std::ssize(first_marks(f.group)));
  const Expr frames = f.let("frames", cast(kUnsigned, box.frames()));
  const Expr sharers = f.let("sharers", greater(worker.count / frames, cast(kUnsigned, 1)));
  f.rolled_loop("share", worker.index, frames * sharers, worker.count, [&](const Expr& share) {
    const Expr frame = f.let("frame", box.first_frame + share % frames);
    // The tables' tasks follow each other, so that few blocks get two.
    const Expr sharer = f.variable("sharer", share / frames);
    f.rolled_loop("table", cast(kUnsigned, 0), tables, 1, [&](const Expr& table) {
      const Box near = box_near(f, box, frame, table);
      Expr tasks = cast(kUnsigned, 1);
      for (const int axis : f.axes()) {
        const Expr length = greater(near.end[axis] - near.begin[axis], 0);
        tasks = f.let("near_tasks", tasks * divide_up(cast(kUnsigned, length),
                                                      cast(kUnsigned, f.layout.tile[axis])));
      }
      const Expr own = f.let("own", sharer);
      f.when(own < tasks, [&] {
        for_each_task(f, near, even_cuts(f.layout.tile), {own, sharers}, kInt,
                      [&](const Box& task) { body(task, table); });
      });
      f.assign(sharer, (own + sharers - tasks % sharers) % sharers);
    });
  });
  // The next launch waits only for this one.
  f.when(worker.index == 0, [&] { f.await_earlier_launch(); });
}

}  // namespace headrace::kinds
