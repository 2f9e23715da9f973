// On a CPU, a task is a stack of tiles along y. In each turn every node computes the rows of one
// tile, as far ahead as its readers need, and keeps in a ring those still to be read.
#include <algorithm>

#include "emit/edges.hpp"
#include "emit/memory.hpp"
#include "emit/tasks.hpp"
#include "emit/vector_loops.hpp"
#include "kinds/tile/cpu_pass.hpp"
#include "kinds/tile/tile.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

class TurnWriter {
 public:
  /// `y` is the first row of the tile.
  TurnWriter(Function& f, const Box& task, Expr y)
      : f_(f), task_(task), y_(std::move(y)), rows_(f.layout.tile[kY]) {}

  void advance(int number) {
    const plan::Node& node = f_.group.nodes[number];
    const HeldRanges held = held_ranges(f_, task_, node.need);
    Box needed = task_;
    for (const int axis : f_.axes()) {
      needed.begin[axis] = held[axis].first;
      needed.end[axis] = held[axis].last + 1;
    }
    in_turn(needed, node, [&](const Box& region) {
      if (node.is_load()) copy(number, region);
      if (const auto nodes = nodes_of_pass(f_.graph, f_.group, f_.layout, number); !nodes.empty())
        take_pass(nodes, region);
      if (const std::optional<Padding> padding = padding_of(f_.graph, f_.group, number))
        pad(number, region, *padding);
      if (!node.is_load() && node.port != kNone)
        in_turn(task_, node, [&](const Box& own) { copy(number, own); });
    });
  }

 private:
  void copy(int number, const Box& region) {
    const plan::Node& node = f_.group.nodes[number];
    f_.run(call({}, define_ring_copy(f_.unit, node.port, node.is_load()),
                {f_.buffer(node.port).object, box_value(region), task_.begin[kX],
                 ring(number, region, 0)}));
  }

  void take_pass(const std::vector<int>& nodes, const Box& region) {
    const RingPass pass = define_pass(f_.unit, nodes);
    Exprs given{{{}, "arguments"},
                box_value(region),
                task_.begin[kX],
                f_.group.nodes[nodes[0]].step,
                next_rows(nodes[0])};
    for (const int node : nodes) given.push_back(ring(node, region, 0));
    for (const auto& [source, low] : pass.rings) given.push_back(ring(source, region, low));
    f_.run(call({}, pass.name, given));
  }

  void pad(int number, Box region, const Padding& padding) {
    const graph::Interval need = f_.group.nodes[number].need[kX];
    region.begin[kX] = task_.begin[kX] + need.begin;
    region.end[kX] = task_.end[kX] + (need.end - 1);
    f_.when(region.begin[kX] < 0 || region.end[kX] > f_.extent(kX), [&] {
      f_.run(
          call({}, define_padding(f_.unit, number, padding),
               {{{}, "arguments"}, box_value(region), task_.begin[kX], ring(number, region, 0)}));
    });
  }

  /// Cuts a box down to the rows that a node takes in this turn, if there are any.
  void in_turn(Box box, const plan::Node& node, const std::function<void(const Box&)>& body) {
    const Expr first = y_ + (node.need[kY].end - 1);
    box.begin[kY] = f_.let("top", greater(box.begin[kY], first));
    box.end[kY] = f_.let("bottom", lesser(box.end[kY], first + rows_));
    f_.when(box.begin[kY] < box.end[kY], [&] { body(box); });
  }

  /// A node's ring for a pass over `region` that looks up by `low` rows.
  Expr ring(int node, const Box& region, int low) const {
    const auto in_frame = [&](int axis) {
      return region.begin[axis] - task_.begin[axis] - f_.group.halo[axis].begin;
    };
    const Expr cell =
        in_frame(0) * ring_pitch(f_.layout, 0) + in_frame(kZ) * ring_pitch(f_.layout, kZ);
    const int rows = f_.layout.rings[node];
    return braced("Ring", {Expr(kAddress, "scratch") + cell * f_.group.nodes[node].type->size +
                               f_.layout.slots[node],
                           rows, cast(kInt, cast(kUnsignedLong, in_frame(kY) + low) % rows)});
  }

  /// The passes take turns with the loads, and share out the rows that each copies next.
  Expr next_rows(int node) const {
    const auto loads = std::ranges::count_if(f_.group.nodes, &plan::Node::is_load);
    if (loads == 0) return braced("Prefetch", {{kAddress, "scratch"}, 0, 0, 0});
    const auto passes_before = [&](std::size_t end) {
      return std::ranges::count_if(std::views::iota(0, static_cast<int>(end)), [&](int other) {
        return !nodes_of_pass(f_.graph, f_.group, f_.layout, other).empty();
      });
    };
    const std::int64_t pass = passes_before(node);
    const std::int64_t parts =
        graph::ceil_div(passes_before(f_.group.nodes.size()) - pass % loads, loads);
    const plan::Node& load = f_.group.nodes[pass % loads];
    const Buffer& buffer = f_.buffer(load.port);
    const Point first =
        Point{task_.first_frame, task_.begin}
            .with(kY, y_ + (load.need[kY].end - 1 + rows_))
            .moved(kZ, load.need[kZ].begin)
            .moved(kX, load.need[kX].begin +
                           pass / loads * (f_.layout.tile[kX] + load.need[kX].size()) / parts);
    const Expr chunk = chunk_length(f_, f_.group.nodes, f_.layout.tile[kX]);
    return braced("Prefetch", {address_at(f_, buffer, first, {Known::dense}),
                               divide_up(chunk * buffer.element.size(), parts), buffer.stride(kY),
                               buffer.stride(kZ)});
  }

  Function& f_;
  const Box& task_;
  Expr y_;
  std::int64_t rows_;
};

}  // namespace

void write_cpu_tile(Function& f, const Box& box, const Worker& worker) {
  f.unit.module.include("cpu_rings");
  const std::int64_t rows = f.layout.tile[kY];
  Cuts cuts = even_cuts(f.layout.tile);
  cuts[kY].size = f.let("task_rows", rows * greater(f.header("depth"), 1));
  const std::int64_t warm_up = graph::round_up(f.group.halo[kY].size() - 1, rows);
  for_each_task(f, box, cuts, worker, kLong, [&](const Box& task) {
    f.loop("y", cast(kLong, task.begin[kY] - warm_up), task.end[kY], rows, {}, [&](const Expr& y) {
      TurnWriter turn(f, task, y);
      for (int node = 0; node < std::ssize(f.group.nodes); ++node) {
        if (f.layout.rings[node] > 0) turn.advance(node);
      }
    });
  });
  f.run("finish_streams()");
}

}  // namespace headrace::kinds
