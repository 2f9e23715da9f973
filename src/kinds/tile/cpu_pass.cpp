#include "kinds/tile/cpu_pass.hpp"

#include <algorithm>

#include "emit/edges.hpp"
#include "emit/pointwise.hpp"
#include "emit/tasks.hpp"
#include "emit/vector_loops.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

struct PassRow {
  /// From the pass's first: the rows, the planes, and the cells that the outer axes add.
  Expr number;
  Expr plane;
  Expr cell;
  /// In the domain.
  Point place;
};

void for_each_pass_row(Function& f, const Box& region,
                       const std::function<void(const PassRow&)>& body) {
  for_each_row(f, region, [&](Point point) {
    Coordinates from_first;
    for (const int axis : f.axes()) {
      from_first[axis] = point.at[axis] - region.begin[axis];
      if (f.group.periodic[axis])
        point.at[axis] = f.let(named(axis), wrapped(point.at[axis], f.extent(axis), kAnyReach));
    }
    body({f.let("number", cast(kInt, from_first[kY])), from_first[kZ],
          f.let("cell", from_first[0] * ring_pitch(f.layout, 0) +
                            from_first[kZ] * ring_pitch(f.layout, kZ)),
          point});
  });
}

Expr slot_in(const Expr& ring, const Expr& ahead) {
  return cast(kLong, call(kInt, ring.text() + ".slot", {ahead}));
}

/// The cell of a ring at a row's first column.
Expr row_in(Function& f, const Expr& ring, const PassRow& row, int element_bytes) {
  return f.let("cells", member(kAddress, ring, ".cells") +
                            (row.cell + slot_in(ring, row.number) * ring_pitch(f.layout, kY)) *
                                element_bytes);
}

class PassWriter {
 public:
  PassWriter(Unit& unit, const std::vector<int>& tops)
      : f_(unit, kOwnArguments), tops_(tops), top_(f_.group.nodes[tops[0]]) {}

  RingPass write() {
    const auto own_copy = [&](const Type& type, const std::string& name) {
      parameters_ += fmt::format(", const {}& given_{}", type, name);
      return f_.let(name, {type, "given_" + name, Expr::kAtom, false});
    };
    const Box region = box_from(own_copy("Box", "region"), f_.rank);
    parameters_ += ", long corner, int step";
    const Expr next = own_copy("Prefetch", "next");
    Exprs own;
    while (own.size() < tops_.size())
      own.push_back(own_copy("Ring", fmt::format("own{}", own.size())));
    gather(top_);
    for (const NodeRead& read : ring_reads_) {
      rings_.push_back(own_copy("Ring", fmt::format("ring{}", rings_.size())));
      pass_.rings.emplace_back(read.operand.node, reach(read.window(kY)).low);
    }
    for (const NodeRead& read : ring_reads_) fill_rows_.push_back(row_of_fill(read, region));
    const Interior interior = find_interior();
    const Expr chunk = chunk_length(f_, f_.group.nodes, f_.layout.tile[kX]);
    const Expr corner(kLong, "corner");
    const Expr end = f_.let("end", region.end[kX] - corner);
    const auto bytes_of = [&](std::size_t top) {
      return static_cast<int>(f_.group.nodes[tops_[top]].type->size);
    };

    for_each_pass_row(f_, region, [&](const PassRow& row) {
      find_rows(row);
      Exprs cells;
      for (const Expr& ring : own) cells.push_back(row_in(f_, ring, row, bytes_of(cells.size())));
      const Expr ahead = f_.variable("ahead", member("const char*", next, ".first") +
                                                  row.number * member(kLong, next, ".row_stride") +
                                                  row.plane * member(kLong, next, ".plane_stride"));
      const Expr row_end = f_.let(
          "row_end",
          select(Expr(!reads_memory_) || interior.holds_row(f_, row.place), interior.end[kX], 0));
      const Expr next_column = f_.variable("next_column", region.begin[kX] - corner);
      f_.block(fmt::format("while ({})", next_column < end), [&] {
        const Expr column = f_.let("column", next_column);
        const bool in_pieces = f_.group.periodic[kX] && !passes_seams();
        const Expr x = f_.let("x", in_pieces ? in_domain(corner + column) : corner + column);
        const Expr shift = f_.let("shift", x - column);
        const auto element = [&](const Expr& at, bool at_border) {
          const Point point =
              row.place.with(kX, f_.let("x", passes_seams() ? in_domain(at + shift) : at + shift));
          folded_.clear();
          for (std::size_t top = 0; top < tops_.size(); ++top)
            store(f_, cells[top] + at * bytes_of(top),
                  compute(f_.group.nodes[tops_[top]], point, at, at_border));
        };
        const Expr fast_end =
            f_.let("fast_end", passes_seams() ? end : lesser(end, row_end - shift));
        f_.when((Expr(!passes_seams()) && x < interior.begin[kX]) || fast_end - column < chunk,
                [&] {
                  element(column, true);
                  f_.assign(next_column, column + 1);
                },
                [&] {
                  vector_loop(
                      f_, column, fast_end, chunk, 0, [&](const Expr& at) { element(at, false); },
                      [&] {
                        f_.run(call({}, "__builtin_prefetch", {ahead, 0, 2}));
                        f_.assign(ahead, ahead + member(kLong, next, ".step"));
                      });
                  f_.assign(next_column, fast_end);
                });
      });
    });
    pass_.name =
        f_.define("pass", fmt::format("{}(const Arguments& shared{})", kRowFunction, parameters_));
    return pass_;
  }

 private:
  /// The edge rules of the outer axes are applied once a row, in tables by offset.
  struct RowTables {
    Expr cells;
    Coordinates bytes;
    Coordinates outside;
    /// With a row of fills: every row of the window, in C order.
    std::optional<Expr> rows;
  };

  bool is_folded(const NodeRead& read) const { return f_.layout.rings[read.operand.node] == 0; }
  bool meets_column_border(const NodeRead& read) const {
    return meets_border(read.window(kX)) && !padding_of(f_.graph, f_.group, read.operand.node);
  }
  /// Then a buffer may hold any window a period away.
  bool wraps() const { return f_.group.periodic != graph::PerAxis<bool>{}; }

  /// Whether a periodic row is one loop. Its columns' places are then slow to find, but unused.
  bool passes_seams() const {
    const auto needs_place = [&](const plan::Node& node) {
      return std::ranges::any_of(reads_of(f_.unit, node), [&](const NodeRead& read) {
        return read.from_node() ? meets_border(read.window(kX))
                                : read.declared.kind != graph::ReadKind::step;
      });
    };
    return f_.group.periodic[kX] && std::ranges::none_of(nodes_, needs_place);
  }
  Expr in_domain(const Expr& x) const { return wrapped(x, f_.extent(kX), kAnyReach); }

  void gather(const plan::Node& node) {
    nodes_.push_back(node);
    for (const NodeRead& read : reads_of(f_.unit, node)) {
      reads_memory_ |= read.from_memory();
      if (!read.from_node()) continue;
      if (is_folded(read)) {
        gather(f_.group.nodes[read.operand.node]);
      } else {
        ring_reads_.push_back(read);
      }
    }
  }

  /// Where no read needs an edge rule that the tables leave out.
  Interior find_interior() {
    Interior interior =
        reads_memory_ && !wraps() ? interior_of(f_, nodes_) : Interior{{}, extents_of(f_)};
    for (const NodeRead& read : ring_reads_) {
      if (!meets_column_border(read)) continue;
      interior.begin[kX] =
          f_.let("inside_begin_x", greater(interior.begin[kX], -read.window(kX).low));
      interior.end[kX] =
          f_.let("inside_end_x", lesser(interior.end[kX], f_.extent(kX) - read.window(kX).high));
    }
    return interior;
  }

  /// What stands for the rows beyond a constant edge, at the task's first column. Choosing a row
  /// once costs less than choosing each value. Nothing if the stack should not hold one, or
  /// the window has too many rows.
  std::optional<Expr> row_of_fill(const NodeRead& read, const Box& region) {
    constexpr std::int64_t kMostBytes = 48 << 10;
    const std::int64_t cells = f_.layout.frame[kX];
    Expr leaves = false;
    for (const int axis : f_.axes()) {
      const auto [low, high, edge, channels] = read.window(axis);
      if (axis != kX && edge == Edge::constant && read.moves(axis))
        leaves =
            leaves || region.begin[axis] + low < 0 || region.end[axis] + high > f_.extent(axis);
    }
    constexpr int kMostRows = 128;
    if (leaves.is(0) || 1.0 * read.size(0) * read.size(kZ) * read.size(kY) > kMostRows)
      return std::nullopt;
    fill_bytes_ += cells * read.element_bytes();
    if (fill_bytes_ > kMostBytes) return std::nullopt;
    const Expr row =
        f_.declare("fills", kAddress,
                   fmt::format("alignas({}) char @[{}]",
                               std::max<std::size_t>(read.source().type->alignment, kCacheLine),
                               cells * read.element_bytes()),
                   false);
    f_.when(leaves, [&] {
      f_.loop("x", 0, cells, 1, {},
              [&](const Expr& x) { store(f_, row + x * read.element_bytes(), read.fill(f_)); });
    });
    return row - f_.group.halo[kX].begin * read.element_bytes();
  }

  void find_rows(const PassRow& row) {
    for (std::size_t index = 0; index < ring_reads_.size(); ++index) {
      const NodeRead& read = ring_reads_[index];
      RowTables& tables = tables_.emplace_back();
      tables.cells = f_.let(
          "cells", member(kAddress, rings_[index], ".cells") + row.cell * read.element_bytes());
      for (const int axis : f_.axes()) {
        if (axis == kX || (axis != kY && !read.moves(axis))) continue;
        const graph::AxisWindow window = read.window(axis);
        const auto table = [&](const char* hint, const Type& type) {
          return f_.variable(named(axis, hint),
                             braced(fmt::format("Array<{}, {}>", type, read.size(axis)), {}));
        };
        tables.bytes[axis] = table("bytes", kLong);
        tables.outside[axis] = table("outside", kBool);
        f_.loop("entry", 0, read.size(axis), 1, {}, [&](const Expr& entry) {
          Expr outside = false;
          Expr offset = moved_offset(f_, window, row.place.at[axis], entry + window.low,
                                     f_.extent(axis), outside);
          if (axis == kY) offset = slot_in(rings_[index], row.number + offset - reach(window).low);
          f_.assign(item(kLong, tables.bytes[axis], entry),
                    cast(kLong, offset) * (ring_pitch(f_.layout, axis) * read.element_bytes()));
          f_.assign(item(kBool, tables.outside[axis], entry), outside);
        });
      }
      if (fill_rows_[index]) choose_rows(read, *fill_rows_[index], tables);
    }
  }

  void choose_rows(const NodeRead& read, const Expr& fills, RowTables& tables) {
    const int count = read.size(0) * read.size(kZ) * read.size(kY);
    const Expr rows = f_.variable("rows", braced(fmt::format("Array<char*, {}>", count), {}));
    f_.loop("entry", 0, count, 1, "HEADRACE_UNROLL", [&](const Expr& entry) {
      Coordinates offsets;
      Expr rest = entry;
      for (int axis = kY; axis >= 0; --axis) {
        offsets[axis] = rest % read.size(axis) + read.window(axis).low;
        rest = rest / read.size(axis);
      }
      const auto [row, outside] = row_at(read, tables, offsets);
      f_.assign(item(kAddress, rows, entry), select(outside, fills, f_.let("row", row)));
    });
    tables.rows = rows;
  }

  /// And whether it is beyond a constant edge.
  static std::pair<Expr, Expr> row_at(const NodeRead& read, const RowTables& tables,
                                      const Coordinates& offsets) {
    Expr row = tables.cells;
    Expr outside = false;
    Expr number = 0;
    for (int axis = 0; axis < kX; ++axis) {
      if (tables.bytes[axis].constant()) continue;
      const Expr entry = offsets[axis] - read.window(axis).low;
      number = number * read.size(axis) + entry;
      row = row + item(kLong, tables.bytes[axis], entry);
      if (read.window(axis).edge == Edge::constant)
        outside = outside || item(kBool, tables.outside[axis], entry);
    }
    if (tables.rows) return {item(kAddress, *tables.rows, number), false};
    return {row, outside};
  }

  Expr compute(const plan::Node& node, const Point& point, const Expr& column, bool at_border) {
    const Calls calls{{{point}},
                      f_.header("step") + Expr(kInt, "step") + (node.step - top_.step),
                      {at_border || wraps() ? Known::nothing : Known::inside}};
    return evaluate(f_, node, calls, [&](const NodeRead& read) -> Exprs {
      if (!read.from_node()) return {};
      if (is_folded(read)) {
        const int source = read.operand.node;
        if (!folded_.contains(source))
          folded_[source] = compute(f_.group.nodes[source], point, column, at_border);
        return own_values({folded_[source]});
      }
      return {fetch_by(f_, read, [&](const FetchParameters& given) {
        return tap(read, point, column, given.offsets, at_border);
      })};
    })[0];
  }

  Expr tap(const NodeRead& read, const Point& point, const Expr& column, const Coordinates& offsets,
           bool at_border) {
    const auto is_this = [&](const NodeRead& other) { return &other.operand == &read.operand; };
    auto [row, outside] = row_at(
        read, tables_[std::ranges::find_if(ring_reads_, is_this) - ring_reads_.begin()], offsets);
    const Expr offset =
        at_border && meets_column_border(read)
            ? moved_offset(f_, read.window(kX), point.at[kX], offsets[kX], f_.extent(kX), outside)
            : offsets[kX];
    const Element element = f_.element(*read.source().type);
    return select(outside, read.fill(f_),
                  f_.let("value", load(element, row + (column + offset) * element.size())));
  }

  Function f_;
  const std::vector<int>& tops_;
  /// The first of them, which reads what they all read.
  const plan::Node& top_;
  /// At the element that is being written.
  std::map<int, Expr> folded_;
  std::vector<plan::Node> nodes_;
  bool reads_memory_ = false;
  std::vector<NodeRead> ring_reads_;
  Exprs rings_;
  std::vector<RowTables> tables_;
  std::vector<std::optional<Expr>> fill_rows_;
  std::int64_t fill_bytes_ = 0;
  std::string parameters_;
  RingPass pass_;
};

}  // namespace

std::int64_t ring_pitch(const plan::Layout& layout, int axis) {
  const std::int64_t plane = layout.frame[kX];
  const std::int64_t block = plane * layout.frame[kZ];
  return axis == kX ? 1 : axis == kZ ? plane : axis == 0 ? block : block * layout.frame[0];
}

RingPass define_pass(Unit& unit, const std::vector<int>& nodes) {
  return PassWriter(unit, nodes).write();
}

std::string define_padding(Unit& unit, int node, const Padding& padding) {
  Function f(unit);
  const Element element = f.element(*f.group.nodes[node].type);
  const NodeRead read = reads_of(unit, f.group.nodes[padding.reader])[padding.read];
  const Box region = box_from({"Box", "region"}, f.rank);
  const Expr extent = f.let("extent", {kLong, f.extent(kX).text(), Expr::kAtom, false});
  const Expr first = f.let("first", greater(region.begin[kX], padding.window.low));
  const Expr end = f.let("end", lesser(region.end[kX], extent + padding.window.high));
  for_each_pass_row(f, region, [&](const PassRow& row) {
    const Expr cells = row_in(f, {"Ring", "ring"}, row, element.size());
    const auto cell = [&](const Expr& x) {
      return cells + (x - Expr(kLong, "corner")) * element.size();
    };
    const auto pad = [&](const Expr& from, const Expr& to, const Expr& nearest) {
      f.loop("x", from, to, 1, "HEADRACE_KEEP_LOOP", [&](const Expr& x) {
        const graph::AxisWindow window = padding.window;
        Expr source = apply_edge(window, x, extent);
        // In a task with fewer columns than channels, some cells are never read.
        if (window.edge == Edge::clamp)
          source = window.channels == 1 ? nearest : clamped(source, first, end - 1);
        store(f, cell(x),
              window.edge == Edge::constant ? read.fill(f) : load(element, cell(source)));
      });
    };
    pad(first, 0, 0);
    pad(extent, end, extent - 1);
  });
  return f.define("pad",
                  "[[gnu::noinline]] static void @(const Arguments& arguments, const Box& region, "
                  "long corner, const Ring& ring)");
}

std::string define_ring_copy(Unit& unit, int port, bool into_ring) {
  Function f(unit);
  const Buffer buffer{{"Buffer", "buffer"}, f.buffer(port).element};
  f.domain = buffer.extents();
  const int bytes = buffer.element.size();
  const Box whole = box_from({"Box", "region"}, f.rank);
  const Expr streams =
      into_ring ? Expr(false)
                : f.let("streams", call(kBool, "outgrows_caches", {buffer.object, bytes}));
  Box region = whole;
  const auto copy_row = [&](const PassRow& row) {
    const Expr cell = f.variable("cell", row_in(f, {"Ring", "ring"}, row, bytes) +
                                             (region.begin[kX] - Expr(kLong, "corner")) * bytes);
    const Expr x = f.variable("x", row.place.at[kX]);
    const Expr left = f.variable("left", region.end[kX] - region.begin[kX]);
    // A periodic row goes on at its start.
    f.block(fmt::format("while ({})", left > 0), [&] {
      const Expr address = address_at(f, buffer, row.place.with(kX, x), {}, into_ring);
      const Expr count = f.let("count", lesser(left, f.extent(kX) - x));
      const Exprs ends = into_ring ? Exprs{cell, bytes, address, buffer.stride(kX)}
                                   : Exprs{address, buffer.stride(kX), cell, bytes};
      f.run(call({}, fmt::format("copy_elements<{}>", bytes),
                 {ends[0], ends[1], ends[2], ends[3], count, streams}));
      f.assign(cell, cell + count * bytes);
      f.assign(left, left - count);
      f.assign(x, 0);
    });
  };
  if (f.graph.fields[f.group.ports[port].field].inner_axis == kX) {
    for_each_pass_row(f, region, copy_row);
  } else {
    // So few columns that their cache lines stay, even if they all share a set.
    constexpr int kColumns = 8;
    f.loop("left", whole.begin[kX], whole.end[kX], kColumns, {}, [&](const Expr& left) {
      region.begin[kX] = left;
      region.end[kX] = f.let("right", lesser(left + kColumns, whole.end[kX]));
      for_each_pass_row(f, region, copy_row);
    });
  }
  return f.define("copy",
                  "[[gnu::noinline]] static void @(const Buffer& buffer, const Box& region, long "
                  "corner, const Ring& ring)");
}

}  // namespace headrace::kinds
