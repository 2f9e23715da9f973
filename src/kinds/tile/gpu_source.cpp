// A block covers a task and its halo, the frame. Each thread keeps a short column of every node in
// registers; nodes read through a window go to shared memory as well.
#include <algorithm>

#include "codegen/kernels/task_graph.hpp"
#include "emit/call.hpp"
#include "emit/edges.hpp"
#include "emit/marks.hpp"
#include "emit/tasks.hpp"
#include "kinds/tile/gpu_points.hpp"
#include "kinds/tile/gpu_transpose.hpp"
#include "kinds/tile/tile.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

/// Taller windows are loops, whose offsets may not be constants.
constexpr int kMaxRegisterRows = 5;

class TileWriter {
 public:
  TileWriter(Function& f, const Box& task)
      : f_(f), task_(task), rows_(f.config.rows), held_(held_ranges(f, task, f.group.halo)) {
    const std::int64_t places = graph::volume(f.layout.places);
    has_cell_ = f.let("has_cell", Expr(f.threads == places) || thread_index() < places);
    Expr place = f.let("place", cast(kUnsigned, select(has_cell_, thread_index(), 0)));
    for (const int axis : f.axes() | std::views::reverse) {
      cell_[axis] =
          f.let(named(axis, "cell"), cast(kInt, place % f.layout.places[axis]) * rows_along(axis));
      place = f.let("place", place / f.layout.places[axis]);
      first_cell_ = first_cell_ + cell_[axis] * pitch(axis);
      index_[axis] =
          f.let(named(axis, "index"), task.begin[axis] + cell_[axis] + f.group.halo[axis].begin);
      place_[axis] = f.let(named(axis), held_[axis].place(index_[axis]));
    }
    first_cell_ = f.let("first_cell", first_cell_);
    for (const plan::Node& node : f.group.nodes) {
      const Element element = f.element(*node.type);
      columns_.push_back(
          f.variable(fmt::format("node{}", columns_.size()), packed(Exprs(rows_, element.zero()))));
    }
  }

  void compute_task() {
    load_columns();
    marks_.emplace(f_, owned_sites());
    if (f_.group.repeats > 1 && f_.unit.module.host == Host::part) {
      exchange_steps();
    } else {
      take_steps(0);
    }
    store_columns();
  }

  /// The launch before reads the same fields, and began only when they were complete. So this waits
  /// for it no sooner than it overwrites its results.
  void compute_near_points(const Expr& table) {
    marks_.emplace(f_, owned_sites());
    const Expr is_near = effect(kBool, "simt::any_in_block", {marks_->has_point_of(table)});
    f_.when(is_near, [&] {
      load_columns();
      take_steps(0);
      f_.await_earlier_launch();
      store_columns();
    });
  }

 private:
  void store_columns() {
    for (int node = 0; node < std::ssize(columns_); ++node) {
      if (!f_.group.nodes[node].is_load() && f_.group.nodes[node].port != kNone) store_column(node);
    }
    barrier(f_);  // the next task writes the same scratch
  }

  int rows_along(int axis) const { return axis == kY ? rows_ : 1; }
  std::int64_t pitch(int axis) const {
    return axis == kX ? 1 : pitch(axis + 1) * f_.layout.frame[axis + 1];
  }
  Expr value(int node, const Expr& row) const {
    return item(f_.element(*f_.group.nodes[node].type).name, member({}, columns_[node], ".items"),
                row);
  }
  Exprs column(int node) const {
    Exprs values(rows_);
    for (int row = 0; row < rows_; ++row) values[row] = value(node, row);
    return values;
  }
  Expr row_place(int row) const {
    return row == 0 ? place_[kY] : f_.let("y", held_[kY].place(index_[kY] + row));
  }
  Expr slot(int node) const {
    const Type pointer = f_.element(*f_.group.nodes[node].type).name + '*';
    return f_.let("slot", call(pointer, fmt::format("reinterpret_cast<{}>", pointer),
                               {scratch_ + f_.layout.slots[node]}));
  }

  /// The address of the thread's column, less its offset along y.
  Expr column_address(const Buffer& buffer, const Coordinates& at, bool in_halo) const {
    Expr address = buffer.frame(task_.first_frame);
    for (const int axis : f_.axes()) {
      if (axis != kY)
        address = address + byte_offset(buffer, axis, at[axis], in_halo && held_[axis].periodic);
    }
    return f_.let("column", address);
  }

  Exprs row_addresses(const Buffer& buffer) const {
    const Expr column = column_address(buffer, place_, true);
    if (f_.rank == 1) return {column};
    const bool periodic = held_[kY].periodic;
    const auto own = [&](int row) {
      return f_.let("row", column + byte_offset(buffer, kY, row_place(row), periodic));
    };
    // From the first, and unsigned, a row takes two instructions instead of seven.
    const Expr first = f_.let("row", opaque(own(0)));
    Exprs rows;
    rows.reserve(rows_);
    for (int row = 0; row < rows_; ++row) {
      rows.push_back(periodic || rows_ == 1
                         ? own(row)
                         : f_.let("row", first + cast(kUnsigned, row_place(row) - place_[kY]) *
                                                     buffer.stride(kY)));
    }
    return rows;
  }

  /// Every load is under way before the first barrier.
  void load_columns() {
    std::map<int, Exprs> addresses;
    Exprs firsts;
    std::vector<TransposedLoad> transposed;
    for (int node = 0; node < std::ssize(columns_); ++node) {
      if (f_.layout.transposed[node] != kNone) {
        transposed.emplace_back(f_, task_, held_, node);
      } else if (f_.group.nodes[node].is_load()) {
        firsts.push_back(
            (addresses[node] = row_addresses(f_.buffer(f_.group.nodes[node].port)))[0]);
      }
    }
    if (f_.layout.points != Layout::Points::alone) await_after(f_, f_.extent(kX), firsts);
    for (const auto& [node, rows] : addresses) {
      for (int row = 0; row < rows_; ++row)
        f_.assign(value(node, row), load(f_.element(*f_.group.nodes[node].type), rows[row]));
    }
    if (transposed.empty()) return;
    for (const TransposedLoad& each : transposed) each.share();
    barrier(f_);
    for (const TransposedLoad& each : transposed) {
      for (int row = 0; row < rows_; ++row)
        f_.assign(value(each.node, row), each.value_at(Point{0, cell_}.moved(kY, row).at));
    }
  }

  Expr in_task(int axis, const Expr& index) const {
    return within(index - task_.begin[axis], task_.end[axis] - task_.begin[axis]);
  }

  void store_column(int node) {
    const Buffer& buffer = f_.buffer(f_.group.nodes[node].port);
    Expr owner = has_cell_;
    for (const int axis : f_.axes())
      owner = axis == kY ? owner : owner && in_task(axis, index_[axis]);
    f_.when(owner, [&] {
      Expr address = column_address(buffer, index_, false);
      if (f_.rank > 1) address = address + byte_offset(buffer, kY, index_[kY]);
      for (int row = 0; row < rows_; ++row) {
        address =
            f_.let("row", opaque(address));  // or each row's is worked out anew, behind a branch
        f_.when(in_task(kY, index_[kY] + row), [&] { store(f_, address, value(node, row)); });
        address = address + buffer.stride(kY);
      }
    });
  }

  void take_steps(const Expr& first) {
    const auto take_step = [&](const Expr& step) {
      step_ = f_.header("step") + first + step;
      // Odd steps have slots of their own, which spares a barrier.
      scratch_ =
          f_.let("slots", Expr(kAddress, "scratch") + step % 2 * (f_.layout.scratch_bytes / 2));
      for (int node = 0; node < std::ssize(columns_); ++node) advance(node);
      for (const auto& [to, from] : f_.group.carries) f_.assign(columns_[to], columns_[from]);
    };
    if (f_.group.repeats == 1) return take_step(0);
    // With two, each knows its slots, and what no step changes leaves the loop.
    const bool runs_once = f_.layout.points == Layout::Points::alone;
    const int in_turn = !runs_once && rows_ * std::ssize(columns_) <= 64 ? 2 : 1;
    f_.loop("step", 0, f_.group.repeats, 1, fmt::format("#pragma unroll {}", in_turn), take_step);
  }

  /// In a part, the tile may stay in registers for all its rounds. See `kernels::HaloExchange`.
  void exchange_steps() {
    Expr first = 0;
    Expr cells = 1;
    for (const int axis : f_.axes()) {
      first = first * held_[axis].extent + (axis == kY ? 0 : place_[axis]);
      cells = cells * held_[axis].extent;
    }
    Expr gives = cast(kUnsigned, 0);
    Expr takes = gives;
    Exprs places;
    for (int row = 0; row < rows_; ++row) {
      Expr held = has_cell_;
      Expr owned = has_cell_;
      Expr on_rim = false;
      for (const int axis : f_.axes()) {
        const Expr index = index_[axis] + (axis == kY ? row : 0);
        const Expr inset = f_.let("inset", lesser(sealed(index - task_.begin[axis]),
                                                  sealed(task_.end[axis] - 1 - index)));
        held = held && index >= held_[axis].first && index <= held_[axis].last;
        owned = owned && inset >= 0;
        on_rim = on_rim || inset < f_.group.halo[axis].end - 1;
      }
      const Expr bit = cast(kUnsigned, std::int64_t{1} << row);
      gives = f_.let("gives", gives | select(owned && on_rim, bit, cast(kUnsigned, 0)));
      takes = f_.let("takes", takes | select(held && !owned, bit, cast(kUnsigned, 0)));
      places.push_back(row_place(row));
    }
    // Shown each bit's origin, the compiler would keep a predicate a row, and spill them.
    gives = f_.let("gives", opaque(gives));
    takes = f_.let("takes", opaque(takes));
    int words = 0;
    Exprs carried{packed(places)};
    for (const auto& [to, from] : f_.group.carries) {
      words += kernels::exchange_words(static_cast<int>(f_.group.nodes[to].type->size));
      carried.push_back(columns_[to]);
    }
    const Expr exchange =
        f_.variable("exchange", call("HaloExchange", "HaloExchange",
                                     {first, cells, held_[kX].extent, words, gives, takes}));
    const Expr taken = f_.variable("taken", 0);
    f_.block("#pragma unroll 1\nwhile (true)", [&] {
      take_steps(taken.settled());
      f_.assign(taken, taken + f_.group.repeats);
      f_.run("if ({} >= HaloExchange::steps() || !{}) break", taken,
             call({}, exchange.text() + ".trade", carried));
    });
    f_.run(exchange.text() + ".finish()");
  }

  /// How far from the border along an axis an element needs no edge rule for its reads of nodes.
  static graph::AxisWindow margin(const std::vector<NodeRead>& reads, int axis) {
    graph::AxisWindow all;
    for (const NodeRead& read : reads) {
      if (!read.from_node() || !meets_border(read.window(axis))) continue;
      const auto [low, high, edge, channels] = read.window(axis);
      all = {std::min(all.low, low), std::max(all.high, high),
             graph::turns_back(edge) ? edge : all.edge, std::max(all.channels, channels)};
    }
    return all;
  }
  /// Across a thread's column an edge rule moves every row alike, which costs next to nothing, so
  /// the interior path applies it too. A mirror and channels need a division, and do not qualify.
  bool only_at_border(const std::vector<NodeRead>& reads, int axis) const {
    const auto [low, high, edge, channels] = margin(reads, axis);
    return (rows_along(axis) > 1 && low != high) || graph::turns_back(edge) || channels > 1;
  }

  void advance(int number) {
    const plan::Node& node = f_.group.nodes[number];
    if (!node.is_load()) {
      const std::vector<NodeRead> reads = reads_of(f_.unit, node);
      Expr near = false;
      for (const int axis : f_.axes()) {
        if (!only_at_border(reads, axis)) continue;
        const graph::AxisWindow room = margin(reads, axis);
        near = near || index_[axis] < -room.low ||
               index_[axis] + (rows_along(axis) + room.high) > held_[axis].extent;
      }
      f_.when(
          f_.let("near_border", near), [&] { compute(number, reads, true); },
          [&] { compute(number, reads, false); });
      if (!node.marks.empty()) mark(number);
    }
    if (f_.layout.slots[number] == kNone) return;
    const Expr cells = slot(number);
    f_.when(has_cell_, [&] {
      for (int row = 0; row < rows_; ++row)
        f_.run("{}[{}] = {}", cells, first_cell_ + row * pitch(kY), value(number, row));
    });
    barrier(f_);
  }

  /// Live where the task stores them.
  std::vector<Site> owned_sites() const {
    std::vector<Site> sites;
    for (int row = 0; row < rows_; ++row) {
      Expr owned = has_cell_;
      for (const int axis : f_.axes())
        owned = owned && in_task(axis, index_[axis] + (axis == kY ? row : 0));
      sites.push_back({Point{task_.first_frame, place_}.with(kY, row_place(row)), owned});
    }
    return sites;
  }

  void mark(int number) {
    const plan::Node& node = f_.group.nodes[number];
    const Exprs values = marks_->apply(node, step_ + node.step, column(number));
    for (int row = 0; row < rows_; ++row) f_.assign(value(number, row), values[row]);
  }

  void compute(int number, const std::vector<NodeRead>& reads, bool at_border) {
    const plan::Node& node = f_.group.nodes[number];
    Calls calls{{}, step_ + node.step};
    for (int row = 0; row < rows_; ++row) {
      Expr live = has_cell_;
      for (const int axis : f_.axes())
        live = live &&
               is_needed(f_, task_, node, held_[axis], axis, index_[axis] + (axis == kY ? row : 0));
      calls.sites.push_back({Point{task_.first_frame, place_}.with(kY, row_place(row)), live});
    }
    const bool divides = std::ranges::any_of(f_.axes(), [&](int axis) {
      const graph::AxisWindow all = margin(reads, axis);
      return graph::turns_back(all.edge) || all.channels > 1;
    });
    const Exprs values = evaluate(f_, node, calls, [&](const NodeRead& read) -> Exprs {
      if (!read.from_node()) return {};
      if (read.declared.pointwise()) return own_values(column(read.operand.node));
      const bool selects =
          at_border && rows_ > 1 && fits_registers(read) && !held_[kY].periodic && !divides;
      const Expr plain = fetch_by(f_, read, [&](const FetchParameters& given) {
        return tap(reads, read, given, at_border && !selects);
      });
      if (!selects) return {plain};
      return {fetch_by(f_, read, [&](const FetchParameters& given) {
        return select_row(read, plain, given.element, given.offsets);
      })};
    });
    for (int row = 0; row < rows_; ++row) f_.assign(value(number, row), values[row]);
  }

  static bool fits_registers(const NodeRead& read) {
    const graph::AxisWindow rows = reach(read.window(kY));
    return rows.high - rows.low < kMaxRegisterRows;
  }

  /// At the border, a short window picks among the values that the interior path reads, which the
  /// rows share. Moving each row's addresses instead would make every block wait for those threads.
  Expr select_row(const NodeRead& read, const Expr& plain, const Expr& row, Coordinates offsets) {
    const Expr wanted = offsets[kY];
    const auto fetched = [&](const Expr& down) {
      offsets[kY] = down;
      Exprs given{{{}, "site"}};
      for (const int axis : f_.axes()) given.push_back(offsets[axis]);
      return f_.let("value", effect(f_.element(*read.source().type).name, plain.text(), given));
    };
    const auto in_domain = [&](const Expr& down) {
      return select(down<0, index_[kY] >= 0 - (row + down), held_[kY].extent - index_[kY]> row +
                    down);
    };
    if (!meets_border(read.window(kY))) return fetched(wanted);
    if (read.window(kY).edge == Edge::constant)
      return select(wanted == 0 || in_domain(wanted), fetched(wanted), read.fill(f_));
    const Expr value = f_.variable("nearest", fetched(0));
    for (int distance = 1; distance <= std::max(-read.window(kY).low, read.window(kY).high);
         ++distance) {
      f_.when(wanted >= distance || wanted <= -distance, [&] {
        const Expr down = f_.let("down", select(wanted < 0, -distance, distance));
        const Expr further = fetched(down);
        f_.when(in_domain(down), [&] { f_.assign(value, further); });
      });
    }
    return value;
  }

  Expr tap(const std::vector<NodeRead>& reads, const NodeRead& read, const FetchParameters& given,
           bool at_border) {
    const Expr& row = given.element;
    const Coordinates& offsets = given.offsets;
    const int source = read.operand.node;
    Expr cell = first_cell_;
    Expr down = row;
    Expr outside = false;
    Expr in_column = true;
    Coordinates own;
    for (const int axis : f_.axes()) {
      if (!read.moves(axis)) continue;
      // Decided by the declared offset, so that it folds where that is a constant.
      own[axis] = f_.let("own", axis == kY && !at_border ? within(offsets[axis] + row, rows_)
                                                         : offsets[axis] == 0);
      in_column = in_column && own[axis];
    }
    if (fits_registers(read)) {
      const graph::AxisWindow rows = read.window(kY);
      for (int offset = rows.low; offset <= rows.high; ++offset) {
        if (std::abs(offset) >= (at_border ? 1 : rows_)) continue;
        f_.when(in_column && (Expr(rows.low == rows.high) || offsets[kY] == offset),
                [&] { f_.run("return {}", value(source, row + offset)); });
      }
    }
    for (const int axis : f_.axes()) {
      if (!read.moves(axis)) continue;
      Expr offset = offsets[axis];
      if (at_border || !only_at_border(reads, axis))
        offset = moved_offset(f_, read.window(axis),
                              axis == kY ? cast(kInt, given.anchor[kY]) : place_[axis], offset,
                              held_[axis].extent, outside);
      const Expr from = axis == kY ? cell_[axis] + row : cell_[axis];
      const Expr in_frame = clamped(from + offset, 0, f_.layout.frame[axis] - 1) - from;
      if (axis == kY) down = f_.let("down", down + select(own[axis], offset, 0));
      cell = cell + select(own[axis], 0, in_frame) * pitch(axis);
    }
    // Hidden, the column's place is found once for all rows and steps.
    const Expr column = f_.let("column", cast(kInt, opaque(cast(kUnsigned, cell))));
    const Element element = f_.element(*read.source().type);
    const Expr held = {element.name,
                       fmt::format("({} + {})[{}]", slot(source), column, down * pitch(kY)),
                       Expr::kAtom, false};
    return select(outside, read.fill(f_), f_.let("value", held));
  }

  Function& f_;
  const Box& task_;
  int rows_;
  HeldRanges held_;
  /// A block may have more threads than the frame needs.
  Expr has_cell_;
  std::optional<ColumnMarks> marks_;
  // The thread's first element: in the frame, in the domain or its halo, and in the domain.
  Coordinates cell_;
  Coordinates index_;
  Coordinates place_;
  Expr first_cell_;
  Exprs columns_;
  Expr step_;
  Expr scratch_;
};

}  // namespace

void write_gpu_tile(Function& f, const Box& box, const Worker& worker) {
  if (f.layout.points == Layout::Points::alone) {
    return for_each_task_near_points(f, box, worker, [&](const Box& task, const Expr& table) {
      TileWriter(f, task).compute_near_points(table);
    });
  }
  for_each_task(f, box, even_cuts(f.layout.tile), worker, kInt,
                [&](const Box& task) { TileWriter(f, task).compute_task(); });
}

}  // namespace headrace::kinds
