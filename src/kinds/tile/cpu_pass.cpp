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
  PassWriter(Unit& unit, int node) : f_(unit, kOwnArguments), top_(f_.group.nodes[node]) {}

  RingPass write() {
    const auto own_copy = [&](const Type& type, const std::string& name) {
      parameters_ += fmt::format(", const {}& given_{}", type, name);
      return f_.let(name, {type, "given_" + name, Expr::kAtom, false});
    };
    const Box region = box_from(own_copy("Box", "region"), f_.rank);
    parameters_ += ", long corner, int step";
    const Expr own = own_copy("Ring", "ring");
    const Expr next = own_copy("Prefetch", "next");
    gather(top_);
    for (const NodeRead& read : ring_reads_) {
      rings_.push_back(own_copy("Ring", fmt::format("ring{}", rings_.size())));
      pass_.rings.emplace_back(read.operand.node, reach(read.window(kY)).low);
    }
    const Interior interior = find_interior();
    const Expr chunk = chunk_length(f_, f_.group.nodes, f_.layout.tile[kX]);
    const Expr corner(kLong, "corner");
    const Expr end = f_.let("end", region.end[kX] - corner);
    const int bytes = static_cast<int>(top_.type->size);

    for_each_pass_row(f_, region, [&](const PassRow& row) {
      find_rows(row);
      const Expr cells = row_in(f_, own, row, bytes);
      const Expr ahead = f_.variable("ahead", member("const char*", next, ".first") +
                                                  row.number * member(kLong, next, ".row_stride") +
                                                  row.plane * member(kLong, next, ".plane_stride"));
      const Expr row_end = f_.let(
          "row_end",
          select(Expr(!reads_memory_) || interior.holds_row(f_, row.place), interior.end[kX], 0));
      const Expr next_column = f_.variable("next_column", region.begin[kX] - corner);
      f_.block(fmt::format("while ({})", next_column < end), [&] {
        const Expr column = f_.let("column", next_column);
        const Expr x = f_.let(
            "x", f_.group.periodic[kX] ? wrapped(corner + column, f_.extent(kX), kAnyReach) : corner + column);
        const Expr shift = f_.let("shift", x - column);
        const auto element = [&](const Expr& at, bool at_border) {
          const Expr value =
              compute(top_, row.place.with(kX, f_.let("x", at + shift)), at, at_border);
          store(f_, cells + at * bytes, value);
        };
        const Expr fast_end = f_.let("fast_end", lesser(end, row_end - shift));
        f_.when(
            x < interior.begin[kX] || fast_end - column < chunk,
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
  };

  bool is_folded(const NodeRead& read) const { return f_.layout.rings[read.operand.node] == 0; }
  /// Then a buffer may hold any window a period away.
  bool wraps() const { return f_.group.periodic != graph::PerAxis<bool>{}; }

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
      if (!meets_border(read.window(kX))) continue;
      interior.begin[kX] =
          f_.let("inside_begin_x", greater(interior.begin[kX], -read.window(kX).low));
      interior.end[kX] =
          f_.let("inside_end_x", lesser(interior.end[kX], f_.extent(kX) - read.window(kX).high));
    }
    return interior;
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
    }
  }

  Expr compute(const plan::Node& node, const Point& point, const Expr& column, bool at_border) {
    const Calls calls{{{point}},
                      f_.header("step") + Expr(kInt, "step") + (node.step - top_.step),
                      {at_border || wraps() ? Known::nothing : Known::inside}};
    return evaluate(f_, node, calls, [&](const NodeRead& read) -> Exprs {
      if (!read.from_node()) return {};
      if (is_folded(read))
        return own_values({compute(f_.group.nodes[read.operand.node], point, column, at_border)});
      return {fetch_by(f_, read, [&](const FetchParameters& given) {
        return tap(read, point, column, given.offsets, at_border);
      })};
    })[0];
  }

  Expr tap(const NodeRead& read, const Point& point, const Expr& column, const Coordinates& offsets,
           bool at_border) {
    const auto is_this = [&](const NodeRead& other) { return &other.operand == &read.operand; };
    const RowTables& tables =
        tables_[std::ranges::find_if(ring_reads_, is_this) - ring_reads_.begin()];
    Expr row = tables.cells;
    Expr outside = false;
    for (int axis = 0; axis < kX; ++axis) {
      if (tables.bytes[axis].constant()) continue;
      const Expr entry = offsets[axis] - read.window(axis).low;
      row = row + item(kLong, tables.bytes[axis], entry);
      if (read.window(axis).edge == Edge::constant)
        outside = outside || item(kBool, tables.outside[axis], entry);
    }
    const Expr offset = at_border ? moved_offset(f_, read.window(kX), point.at[kX], offsets[kX],
                                                 f_.extent(kX), outside)
                                  : offsets[kX];
    const Element element = f_.element(*read.source().type);
    return select(outside, read.fill(f_),
                  f_.let("value", load(element, row + (column + offset) * element.size())));
  }

  Function f_;
  const plan::Node& top_;
  std::vector<plan::Node> nodes_;
  bool reads_memory_ = false;
  std::vector<NodeRead> ring_reads_;
  Exprs rings_;
  std::vector<RowTables> tables_;
  std::string parameters_;
  RingPass pass_;
};

}  // namespace

std::int64_t ring_pitch(const plan::Layout& layout, int axis) {
  const std::int64_t plane = layout.frame[kX];
  const std::int64_t block = plane * layout.frame[kZ];
  return axis == kX ? 1 : axis == kZ ? plane : axis == 0 ? block : block * layout.frame[0];
}

RingPass define_pass(Unit& unit, int node) { return PassWriter(unit, node).write(); }

std::string define_ring_copy(Unit& unit, int port, bool into_ring) {
  Function f(unit);
  const Buffer buffer{{"Buffer", "buffer"}, f.buffer(port).element};
  f.domain = buffer.extents();
  const int bytes = buffer.element.size();
  const Box region = box_from({"Box", "region"}, f.rank);
  const Expr streams =
      into_ring ? Expr(false)
                : f.let("streams", call(kBool, "outgrows_caches", {buffer.object, bytes}));
  for_each_pass_row(f, region, [&](const PassRow& row) {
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
  });
  return f.define("copy",
                  "[[gnu::noinline]] static void @(const Buffer& buffer, const Box& region, long "
                  "corner, const Ring& ring)");
}

}  // namespace headrace::kinds
