// On a GPU: each thread takes a few neighbouring elements through every node. A task is `depth`
// tiles, one below the other, so what depends on x alone is worked out once.
#include "emit/pointwise.hpp"
#include "emit/tasks.hpp"
#include "kinds/direct/direct.hpp"
#include "kinds/direct/gpu_patches.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

bool has_patches(const Function& f) { return !f.group.finer.empty() || !f.layout.tables.empty(); }

/// Shares among the workers' threads the points of `box`, but for those in `done`. That lies in
/// `box`, or is empty and at its corner.
void for_each_point(Function& f, const Box& box, const std::optional<Box>& done,
                    const Worker& worker, const std::function<void(const Point&)>& body) {
  // A slab is done along the axes before its own, and not along that.
  const auto take_slab = [&](const Expr& slab) {
    Coordinates counts;
    Coordinates skipped;
    for (const int axis : f.axes()) {
      const Expr all = box.end[axis] - box.begin[axis];
      if (done) skipped[axis] = f.let(named(axis, "done"), done->end[axis] - done->begin[axis]);
      counts[axis] =
          f.let(named(axis, "count"),
                select(axis < slab, skipped[axis], select(axis == slab, all - skipped[axis], all)));
    }
    const auto [first, step] = thread_of(f, worker);
    const Expr points = f.let("points", volume(f, counts) * box.frames());
    f.rolled_loop("number", first, points, step, [&](const Expr& number) {
      Point point = point_numbered(f, number, counts, box.first_frame);
      for (const int axis : f.axes()) {
        const Expr gap = done ? done->begin[axis] : 0;
        Expr& at = point.at[axis];
        at = f.let(named(axis), at + select(axis < slab, gap, box.begin[axis]));
        at = f.let(named(axis), at + select(axis == slab && at >= gap, skipped[axis], 0));
      }
      body(point);
    });
  };
  if (!done) return take_slab(graph::first_axis(f.rank));
  f.rolled_loop("slab", graph::first_axis(f.rank), kAxes, 1, take_slab);
}

/// What no fast path takes: an element a thread, with every edge tested, in 64 bits. Those are the
/// elements of `box` that are not in `done`, and all else that it owns of the finer stages.
void compute_rest(Function& f, const Box& box, const std::optional<Box>& done,
                  const Worker& worker) {
  const Access access{.calls_producers = f.group.finer.size() > 1};
  for_each_point(f, box, done, worker,
                 [&](const Point& point) { compute_elements(f, f.group.nodes, point, 1, access); });
  for (const plan::Finer& finer : f.group.finer) {
    const Buffer& buffer = f.buffer(finer.port);
    Box owned = box;  // as `plan::port_region` has it
    std::optional<Box> stored = done;
    for (const int axis : f.axes()) {
      const Expr extent = buffer.extent(axis);
      const std::int64_t scale = finer.scale[axis];
      owned.begin[axis] =
          f.let(named(axis, "owned_begin"), lesser(box.begin[axis] * scale, extent));
      owned.end[axis] = f.let(
          named(axis, "owned_end"),
          select(box.end[axis] == f.extent(axis), extent, lesser(box.end[axis] * scale, extent)));
      if (!done) continue;
      const Expr any = done->end[kX] > done->begin[kX];
      stored->begin[axis] = f.let(named(axis, "stored_begin"),
                                  select(any, done->begin[axis] * scale, owned.begin[axis]));
      stored->end[axis] =
          f.let(named(axis, "stored_end"), select(any, done->end[axis] * scale, owned.begin[axis]));
    }
    for_each_point(f, owned, stored, worker, [&](const Point& point) {
      store(f, address_at(f, buffer, point),
            call_producer(f.unit, f.group.inlined[finer.inlined], buffer.extents(), {point},
                          f.header("step"), access));
    });
  }
}

void run_item(Function& f, const Box& task, const Interior& interior, Expr item) {
  const int down = f.layout.kind->depth_axis(f.group);
  Point point{task.first_frame, {}};
  Expr in_task = true;
  for (const int axis : f.axes() | std::views::reverse) {
    const int width = axis == kX ? f.config.width : 1;
    const std::int64_t items = f.layout.tile[axis] / width;
    point.at[axis] = f.let(named(axis), task.begin[axis] + cast(kInt, item % items) * width);
    item = f.let("item", item / items);
    in_task = in_task && point.at[axis] < task.end[axis];
  }
  const std::int64_t step = f.layout.tile[down];
  f.when(in_task, [&] {
    f.rolled_loop(named(down), point.at[down], task.end[down], step, [&](const Expr& index) {
      const Point first = point.with(down, index);
      // In the loop, so that all that is hoisted from it overlaps the launch before.
      f.await_earlier_launch();
      if (has_patches(f))
        return compute_patches(f, first,
                               f.let("to_next", select(index + step >= task.end[down], 0, step)));
      compute_run(f, interior, first, task.end[kX], f.config.width, usual_access(f),
                  [](const Expr&, const Expr&) {});
    });
  });
}

void run_tasks(Function& f, const Box& box, const Interior& interior, const Worker& worker) {
  const Access access = usual_access(f);
  Cuts cuts = even_cuts(f.layout.tile);
  Expr& deep = cuts[f.layout.kind->depth_axis(f.group)].size;
  deep = deep * f.header("depth");
  deep = f.let("depth", access.narrow ? lesser(deep, kernels::kMaxNarrowIndex) : deep);
  const std::int64_t items = graph::volume(f.layout.tile) / f.config.width;
  for_each_task(f, box, cuts, worker, access.index_type(), [&](const Box& task) {
    if (!f.layout.tables.empty()) {
      f.await_earlier_launch();
      fill_tables(f, task.first_frame);
      barrier(f);
    }
    const Expr own = cast(kUnsigned, thread_index());
    if (items > f.threads) {
      f.rolled_loop("item", own, items, f.threads,
                    [&](const Expr& item) { run_item(f, task, interior, item); });
    } else {
      f.when(Expr(items == f.threads) || own < items,
             [&] { run_item(f, task, interior, f.let("item", own)); });
    }
    if (!f.layout.tables.empty()) barrier(f);  // the next task writes the same scratch
  });
}

/// Patches take the part of the box that is made of whole runs in the interior.
void write_with_patches(Function& f, const Box& box, const Worker& worker) {
  const Interior interior = interior_of(f, f.group.nodes, usual_access(f).narrow);
  Box inner = box;
  Expr any = is_usual(f) && tables_fit(f);
  for (const int axis : f.axes()) {
    const int unit = axis == kX ? f.config.width : 1;
    inner.begin[axis] =
        f.let(named(axis, "inner_begin"),
              (greater(box.begin[axis], interior.begin[axis]) + (unit - 1)) & -unit);
    inner.end[axis] =
        f.let(named(axis, "inner_end"), lesser(box.end[axis], interior.end[axis]) & -unit);
    any = any && inner.end[axis] > inner.begin[axis];
  }
  any = f.let("any_patch", any);
  f.when(any, [&] { run_tasks(f, inner, interior, worker); });

  // Mostly nothing is left, which is quicker to see than for the loops to find.
  const Type& type = usual_access(f).index_type();
  Expr differences = 0;
  for (const int axis : f.axes()) {
    differences = differences | cast(type, (box.begin[axis] ^ inner.begin[axis]) |
                                               (box.end[axis] ^ inner.end[axis]));
    for (const plan::Finer& finer : f.group.finer)
      differences = differences | cast(type, f.buffer(finer.port).extent(axis) ^
                                                 f.extent(axis) * finer.scale[axis]);
  }
  f.when(!any || differences != 0, [&] {
    Box done = box;
    for (const int axis : f.axes()) {
      done.begin[axis] =
          f.let(named(axis, "done_begin"), select(any, inner.begin[axis], box.begin[axis]));
      done.end[axis] =
          f.let(named(axis, "done_end"), select(any, inner.end[axis], box.begin[axis]));
    }
    f.await_earlier_launch();
    compute_rest(f, box, done, worker);
  });
}

/// A small group in the least code and the fewest turns: one element a thread, edges tested.
void write_in_chain(Function& f, const Box& box, const Worker& worker) {
  const auto element = [&](const Expr& number) {
    const Point point = point_in_frame(f, number, extents_of(f), box.first_frame);
    compute_elements(f, f.group.nodes, point, 1, usual_access(f));
  };
  const auto usually = [&] {
    const Expr elements = f.let("elements", cast(kUnsigned, volume(f, extents_of(f))));
    f.rolled_loop("number", cast(kUnsigned, thread_index()), elements, f.threads, element);
  };
  f.when(Expr(f.group.finer.empty()) && is_usual(f), usually,
         [&] { compute_rest(f, box, std::nullopt, worker); });
}

}  // namespace

void write_gpu_direct(Function& f, const Box& box, const Worker& worker) {
  if (f.unit.module.host == Host::chain) return write_in_chain(f, box, worker);
  if (has_patches(f)) return write_with_patches(f, box, worker);
  f.when(
      is_usual(f),
      [&] { run_tasks(f, box, interior_of(f, f.group.nodes, usual_access(f).narrow), worker); },
      [&] {
        f.comment("Strided or huge arrays: an element a thread, in 64 bits.");
        f.await_earlier_launch();
        compute_rest(f, box, std::nullopt, worker);
      });
}

}  // namespace headrace::kinds
