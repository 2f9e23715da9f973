// A warp walks along the first axis with a strip 32 lanes wide. Each lane keeps the last few slices
// of every node in registers, and gets its neighbours' columns by shuffle. A slice is one row in
// 2-D; in 3-D it is a few rows of a plane. Their halo is computed too, or comes from other warps.
#include <algorithm>

#include "emit/marks.hpp"
#include "emit/tasks.hpp"
#include "kinds/march/loads.hpp"
#include "kinds/march/march.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;
using graph::Interval;

/// Calls `visit` with each cell of a box, in C order.
template <class Visit>
void for_each_cell(const graph::Box& box, Visit visit) {
  for (auto z = box[kZ].begin; z < box[kZ].end; ++z) {
    for (auto y = box[kY].begin; y < box[kY].end; ++y) {
      for (auto x = box[kX].begin; x < box[kX].end; ++x) visit(graph::Extents{0, z, y, x});
    }
  }
}

class MarchWriter {
 public:
  MarchWriter(Function& f, const Box& box, const Box& task)
      : f_(f),
        lane_(f, box, task),
        loads_(f, lane_),
        along_(lane_.along),
        begin_(task.begin[along_]),
        end_(task.end[along_]),
        prefetch_(f.config.prefetch) {
    for (int node = 0; node < std::ssize(f.group.nodes); ++node)
      nodes_.emplace_back(f, lane_, node);
  }

  void walk() {
    const HeldRange& held = lane_.held[along_];
    const Interval halo = f_.group.halo[along_];
    const std::int64_t warm_up = warm_up_slices(f_.group, f_.config, f_.layout);
    const Expr start = begin_ - warm_up;
    const Expr fast_begin = f_.let("fast_begin", greater(begin_, -halo.begin));
    const std::int64_t overrun = halo.end - 1 + (held.periodic ? prefetch_ : 0);
    const Expr fast_end = f_.let("fast_end", select(lane_.agrees_with_borders(),
                                                    lesser(end_, held.extent - overrun), start));
    Exprs addresses;
    for (const History& own : nodes_) {
      if (own.node.port != kNone) addresses.push_back(own.address);
    }
    await_after(f_, held.extent & held.last & fast_end, addresses);
    for (History& own : nodes_) {
      if (own.node.is_load()) loads_.start(own, own.lead - warm_up);
    }
    for (int i = 0; i < prefetch_; ++i) loads_.request_planes(nodes_, start + i);

    const int unroll = f_.config.unroll;
    const std::vector<Range> marked = marked_slices();
    const Expr slice = f_.variable("slice", start);
    const auto turn = [&](Path path, int count) {
      for (History& own : nodes_) own.recall(f_);
      for (int i = 0; i < count; ++i) advance(slice.settled() + i, path);
      for (History& own : nodes_) own.keep(f_);
      f_.assign(slice, slice + count);
    };
    f_.block(fmt::format("#pragma unroll 1\nwhile ({})", slice < end_), [&] {
      Expr stop = fast_end;
      for (const auto& [begin, end] : marked)
        stop = f_.let("fast_end", select(slice < end, lesser(stop, begin), stop));
      f_.when(
          slice < fast_begin || slice + unroll > stop,
          [&] {
            f_.comment("One slice, with every border tested.");
            turn(Path::anywhere, 1);
          },
          [&] {
            f_.block(fmt::format("#pragma unroll 1\nwhile ({})", slice + unroll <= stop),
                     [&] { turn(Path::fast, unroll); });
          });
    });
    if (lane_.stacked) barrier(f_);  // the next task writes the same scratch
  }

 private:
  using Cells = std::map<graph::Extents, Expr>;
  /// By read, and by the first of the elements that share them.
  using Gathered = std::map<std::pair<int, int>, Cells>;

  bool has_marks(const History& own) const {
    return !own.node.marks.empty() && f_.layout.points == plan::Layout::Points::included;
  }

  /// For each table of points, the turns in which a node may meet one. The fast path has no marks.
  std::vector<Range> marked_slices() {
    std::map<int, std::pair<const plan::Mark*, Interval>> leads;
    for (const History& own : nodes_) {
      if (!has_marks(own)) continue;
      for (const plan::Mark& mark : own.node.marks)
        leads[mark.table] = {&mark, hull(leads[mark.table].second, {own.lead, own.lead + 1})};
    }
    std::vector<Range> slices;
    for (const auto& [mark, lead] : leads | std::views::values) {
      const Marker marker(f_, *mark, lane_.frame, 0);
      Expr near = true;
      for (const int axis : f_.axes()) {
        const HeldRange& held = lane_.held[axis];
        if (axis != along_ && !held.periodic)
          near = near && marker.meets(axis, held.first, held.last);
      }
      slices.push_back(
          {f_.let("marked_begin", cast(kInt, marker.low(along_)) - (lead.end - 1)),
           f_.let("marked_end",
                  select(near, cast(kInt, marker.high(along_)) + (1 - lead.begin), 0))});
    }
    return slices;
  }

  /// The same sites, with those live that the task stores.
  Calls owned_sites(const History& own, Calls calls, const Expr& slice) const {
    for (int element = 0; Site & site : calls.sites) {
      const int row = static_cast<int>(own.rows.begin) + element / lane_.width;
      site.live = Expr(row >= 0 && row < f_.config.rows) && slice >= begin_ && slice < end_ &&
                  lane_.owns(kY, row) && lane_.owns(kX, element % lane_.width);
      ++element;
    }
    return calls;
  }

  void advance(const Expr& own_slice, Path path) {
    slice_ = own_slice;
    if (has_rings(f_.layout)) {
      f_.run("simt::await_copies<{}>()", prefetch_ - 1);
      barrier(f_);
      loads_.request_planes(nodes_, own_slice + prefetch_);
    }
    for (History& own : nodes_) {
      own.age();
      if (own.ring) {
        loads_.read_ring(own, own_slice + own.lead);
        continue;
      }
      if (own.node.is_load()) loads_.receive(own, own_slice + own.lead, path);
      if (own.node.is_load() || own.line.side_ages.begin > 0) offer(own);
    }
    auto first =
        std::ranges::find_if(nodes_, [](const History& own) { return !own.node.is_load(); });
    while (first != nodes_.end()) {
      // Calls that are needed at the same slices share one test.
      const Interval need = first->node.need[along_];
      const auto last = std::find_if(
          first, nodes_.end(), [&](const History& own) { return own.node.need[along_] != need; });
      compute_where_needed({first, last}, own_slice + first->lead, path);
      first = last;
    }
    take_offers();
  }

  void compute_where_needed(std::span<History> run, const Expr& slice, Path path) {
    const auto compute_all = [&] {
      for (History& own : run) {
        if (awaits_offer(own)) take_offers();
        compute(own, slice, path);
        if (own.line.side_ages.begin == 0) offer(own);
      }
    };
    if (path != Path::anywhere) return compute_all();
    take_offers();
    std::vector<std::pair<Expr*, Expr>> results;
    for (History& own : run) {
      const std::optional<NodeRead> read = loads_.extension(own, along_);
      for (Expr* cell : own.newest())
        results.emplace_back(cell, f_.variable("cell", read ? read->fill(f_) : own.element.zero()));
    }
    const HeldRange& held = lane_.held[along_];
    f_.when(slice >= begin_ + run[0].node.need[along_].begin &&
                (Expr(held.periodic) || within(slice, held.extent)),
            [&] {
              compute_all();
              take_offers();
              for (const auto& [cell, variable] : results) f_.assign(variable, *cell);
            });
    for (const auto& [cell, variable] : results) *cell = variable.settled();
  }

  /// Begins to give the lane's neighbours their cells of a node, in the slice that they first read.
  void offer(History& own) {
    if (own.line.side_ages.empty()) return;
    const std::vector<int> rows =
        lane_.stacked ? handed_rows(own.line, f_.config) : std::vector<int>{};
    if (rows.empty()) return take_columns(own);
    for (const int row : rows)
      lane_.give_row(slice_, slot_of(own, row), own.element,
                     own.row_at(static_cast<int>(own.line.side_ages.begin), row));
    offered_.push_back(&own);
  }

  std::int64_t slot_of(const History& own, int row) const {
    const std::vector<int> rows = handed_rows(own.line, f_.config);
    return own.line.slot + (std::ranges::find(rows, row) - rows.begin()) * f_.layout.threads *
                               lane_.width * own.element.size();
  }

  bool awaits_offer(const History& reader) const {
    return std::ranges::any_of(reads_of(f_.unit, reader.node), [&](const NodeRead& read) {
      return read.from_node() && !read.declared.pointwise() &&
             std::ranges::count(offered_, &nodes_[read.operand.node]) > 0;
    });
  }

  /// All that has been offered shares one barrier.
  void take_offers() {
    if (!offered_.empty()) barrier(f_);
    for (History* own : std::exchange(offered_, {})) {
      for (const int row : indices(own->held_rows)) {
        const auto warps = static_cast<int>(graph::floor_div(row, f_.config.rows));
        if (warps == 0) continue;
        own->set(static_cast<int>(own->line.side_ages.begin), row, 0,
                 lane_.take_row(slice_, slot_of(*own, row - warps * f_.config.rows), own->element,
                                warps));
      }
      take_columns(*own);
    }
  }

  /// Fetches the cells beside the lane's own, once a row.
  void take_columns(History& own) {
    const auto age = static_cast<int>(own.line.side_ages.begin);
    const Type& type = own.element.name;
    own.for_each_side(lane_, [&](int row, int column, int lanes) {
      own.set(age, row, column,
              {f_.let("side", effect(type, fmt::format("from_lane<{}, {}>", lanes, type),
                                     {own.at(age, row, column - lanes * lane_.width)}))});
    });
  }

  void compute(History& own, const Expr& slice, Path path) {
    Calls calls{{}, f_.header("step") + own.node.step};
    const auto needed = [&](int axis, const Expr& index) {
      return is_needed(f_, lane_.task, own.node, lane_.held[axis], axis, index);
    };
    Point point{lane_.frame, lane_.first};
    point.at[along_] = path == Path::anywhere ? lane_.place(along_, slice) : slice;
    for (const int row : indices(own.rows)) {
      if (lane_.has_rows) point.at[kY] = lane_.own_place(kY, row);
      const Expr live = lane_.has_rows ? needed(kY, lane_.first[kY] + row) : true;
      for (int column = 0; column < lane_.width; ++column)
        calls.sites.push_back({point.with(kX, lane_.own_place(kX, column)),
                               live && needed(kX, lane_.first[kX] + column)});
    }
    Gathered gathered;
    Exprs values = evaluate_by_value(f_, own.node, calls, [&](const NodeRead& read, int element) {
      return window_of(own, read, calls, path, element, gathered);
    });
    if (path == Path::anywhere && has_marks(own))
      values = with_marks(f_, own.node, owned_sites(own, calls, slice), lane_.width, values);
    if (own.element.size() == 1 && own.line.slices > 1 && f_.group.steps > 1) {
      for (Expr& value : values) value = f_.let("value", call(value.type(), "settled", {value}));
    }
    for (const int row : indices(own.rows)) {
      const auto first = values.begin() + (row - own.rows.begin) * lane_.width;
      own.set(0, row, 0, {first, first + lane_.width});
      if (own.node.port != kNone && row >= 0 && row < f_.config.rows) store(own, slice, row, path);
    }
  }

  void store(const History& own, const Expr& slice, int row, Path path) {
    const Buffer& buffer = f_.buffer(own.node.port);
    const Expr in_task =
        (Expr(own.lead == 0) || slice < end_) && (Expr(path == Path::fast) || slice >= begin_);
    f_.when(in_task && lane_.owns(kY, row), [&] {
      lane_.store(
          buffer,
          lane_.row_address(buffer, own.address, slice, false, lane_.first[kY] + row, false),
          own.row_at(0, row));
    });
  }

  /// Elements share their windows' cells, unless a seam may lie between them.
  Exprs window_of(const History& own, const NodeRead& read, const Calls& calls, Path path,
                  int element, Gathered& gathered) {
    History& source = nodes_[read.operand.node];
    const int row = static_cast<int>(own.rows.begin) + element / lane_.width;
    const int column = element % lane_.width;
    if (read.declared.pointwise()) return {source.at(source.lead - own.lead, row, column)};

    const auto has_seam = [&](int axis) {
      return lane_.held[axis].periodic && tests(source, read, axis, path) &&
             !(lane_.aligned && lane_.shares(axis));
    };
    graph::Box alone = plan::kNoHalo;
    if (lane_.has_rows) alone[kY] = {row, row + 1};
    alone[kX] = {column, column + 1};
    graph::Box elements = alone;
    if (lane_.has_rows && !has_seam(kY)) elements[kY] = own.rows;
    if (!has_seam(kX)) elements[kX] = {0, lane_.width};
    const int first = (elements[kY].begin - own.rows.begin) * lane_.width + elements[kX].begin;
    Cells& cells = gathered[{read.number, first}];
    if (cells.empty()) cells = gather(own, read, elements, calls.sites[first].point, path);

    graph::Box window = plan::kNoHalo;
    for (const int axis : f_.axes()) window[axis] = footprint(alone[axis], {}, read.window(axis));
    Exprs values;
    for_each_cell(window, [&](const graph::Extents& at) {
      graph::PerAxis<int> tap{};
      for (const int axis : f_.axes()) tap[axis] = static_cast<int>(at[axis] - alone[axis].begin);
      const auto& taps = read.declared.taps;
      if (taps.empty() || std::ranges::count(taps, tap) > 0) {
        values.push_back(cells[at]);
      } else if (!read.is_sparse()) {
        values.push_back(source.element.zero());
      }
    });
    return values;
  }

  bool tests(const History& source, const NodeRead& read, int axis, Path path) const {
    return meets_border(read.window(axis)) &&
           (axis == along_ ? path == Path::anywhere : !source.ring) &&
           !loads_.extension(source, axis);
  }

  /// All that `elements` see through a read. `first` is the place of the first.
  Cells gather(const History& own, const NodeRead& read, const graph::Box& elements,
               const Point& first, Path path) {
    History& source = nodes_[read.operand.node];
    graph::Box reached = plan::kNoHalo;
    for (const int axis : f_.axes())
      reached[axis] = footprint(elements[axis], {}, reach(read.window(axis)));
    Cells cells;
    for_each_cell(reached, [&](const graph::Extents& at) {
      cells[at] =
          source.at(static_cast<int>(source.lead - own.lead - at[along_]),
                    lane_.has_rows ? static_cast<int>(at[kY]) : 0, static_cast<int>(at[kX]));
    });
    for (const int axis : f_.axes() | std::views::reverse) {
      if (!tests(source, read, axis, path)) continue;
      const Line line = line_along(axis, reached[axis], elements[axis], first, path);
      // A line of one element counts from that.
      const std::int64_t shift = reached[axis].begin - line.cells.begin;
      graph::Box across = reached;
      across[axis] = {0, 1};
      for_each_cell(across, [&](graph::Extents at) {
        apply_border(f_, line, read.window(axis), read.fill(f_), [&](int cell) -> Expr& {
          at[axis] = cell + shift;
          return cells[at];
        });
      });
    }
    return cells;
  }

  Line line_along(int axis, Interval cells, Interval elements, const Point& first,
                  Path path) const {
    const Expr extent = lane_.held[axis].extent;
    const Interval about{cells.begin - elements.begin, cells.end - elements.begin};
    if (elements.size() == 1) return {about, {0, 1}, first.at[axis], extent, 1};
    if (!lane_.shares(axis))
      return {cells, elements, lane_.first[axis], extent, lane_.aligned ? lane_.run(axis) : 1};
    return {cells, elements, lane_.aligned ? lane_.own_place(axis, 0) : lane_.first[axis], extent,
            lane_.aligned || path == Path::fast ? lane_.run(axis) : 0};
  }

  Function& f_;
  Lane lane_;
  Loads loads_;
  int along_;
  Expr begin_;
  Expr end_;
  int prefetch_;
  std::vector<History> nodes_;
  /// The one that is being written, and the nodes whose rows wait for a barrier in it.
  Expr slice_;
  std::vector<History*> offered_;
};

}  // namespace

void write_march(Function& f, const Box& box, const Worker& worker) {
  Cuts cuts = even_cuts(f.layout.tile);
  cuts[march_axis(f.group, f.config.kind)].size = f.header("depth");
  for (const int axis : f.axes()) {
    if (f.group.periodic[axis]) continue;
    // As the kind's `cut` has it.
    const auto [before, after] = f.layout.margins[axis];
    cuts[axis].extra_first = f.let("extra_first", select(box.begin[axis] == 0, before, 0));
    cuts[axis].extra_last = f.let("extra_last", select(box.end[axis] == f.extent(axis), after, 0));
  }
  // With strips, a task's frame counts whole warps of them.
  Box counted = box;
  if (f.config.strips > 1) {
    counted.first_frame = 0;
    counted.end_frame = divide_up(box.frames(), f.config.strips);
  }
  for_each_task(f, counted, cuts, is_stacked(f.config) ? worker : warp_of(f, worker), kInt,
                [&](const Box& task) { MarchWriter(f, box, task).walk(); });
}

}  // namespace headrace::kinds
