#include "emit/marks.hpp"

#include <utility>

namespace headrace::emit {
namespace {

/// Injects or records one point, at the sites for which `is_at` holds.
void mark_sites(Function& f, const Marker& marker, std::span<const Site> sites, const Exprs& values,
                const Expr& number, const std::function<Expr(int)>& is_at) {
  const Expr target = marker.injects() ? marker.amount(number) : marker.sample_address(number);
  for (int site = 0; site < std::ssize(sites); ++site) {
    if (marker.injects()) {
      f.when(is_at(site), [&] { f.assign(values[site], marker.added(values[site], target)); });
    } else {
      f.when(is_at(site) && sites[site].live, [&] { store(f, target, values[site]); });
    }
  }
}

/// Has `visit` apply each of a node's marks, to values that an injection may assign.
Exprs for_each_mark(Function& f, const plan::Node& node, Exprs values,
                    const std::function<void(const plan::Mark&, const Exprs&)>& visit) {
  for (const plan::Mark& mark : node.marks) {
    const bool injects = f.graph.stages[mark.stage].injects();
    for (Expr& value : values) value = injects ? f.variable("injected", value) : value;
    visit(mark, values);
    for (Expr& value : values) value = injects ? value.settled() : value;
  }
  return values;
}

/// Rows of the same columns.
class Patch {
 public:
  using Visit = std::function<void(const Expr& row)>;

  Patch(Function& f, std::span<const Site> sites, int width)
      : f_(f), sites_(sites), width_(width), first_(sites[0].point.at), last_(first_) {
    for (int site = 1; site < std::ssize(sites); ++site) {
      if (site >= width && site % width != 0) continue;
      const int axis = site < width ? kX : kY;
      const Expr& place = sites[site].point.at[axis];
      first_[axis] = f.let(named(axis, "first"), lesser(first_[axis], place));
      last_[axis] = f.let(named(axis, "last"), greater(last_[axis], place));
    }
  }

  /// Visits all rows, if a point may lie in the patch. Most fail the first test.
  void for_each_row_near(const Marker& marker, const Visit& visit, int axis) const {
    if (axis == kAxes) return rows() == 1 ? visit(0) : f_.rolled_loop("row", 0, rows(), 1, visit);
    f_.when(marker.meets(axis, first_[axis], last_[axis]),
            [&] { for_each_row_near(marker, visit, axis + 1); });
  }

  void mark_row(const Marker& marker, const Expr& row, const Exprs& values) const {
    Coordinates at = first_;
    at[kY] = sites_[0].point.at[kY];
    for (int other = 1; other < rows(); ++other) {
      const Site& site = sites_[std::size_t{1} * other * width_];
      at[kY] = f_.let("y", select(row == other, site.point.at[kY], at[kY]));
    }
    marker.for_each_point(at, last_[kX], [&](const Expr& x, const Expr& number) {
      mark_sites(f_, marker, sites_, values, number, [&](int site) {
        const Expr& column = sites_[site].point.at[kX];
        return row == site / width_ && cast(column.type(), x) == column;
      });
    });
  }

  const Coordinates& first() const { return first_; }
  const Coordinates& last() const { return last_; }

 private:
  int rows() const { return static_cast<int>(sites_.size()) / width_; }

  Function& f_;
  std::span<const Site> sites_;
  int width_;
  Coordinates first_;
  Coordinates last_;
};

}  // namespace

std::vector<const plan::Mark*> first_marks(const plan::Group& group) {
  std::vector<const plan::Mark*> marks;
  for (const plan::Node& node : group.nodes) {
    for (const plan::Mark& mark : node.marks) {
      if (std::ranges::count(marks, mark.table, &plan::Mark::table) == 0) marks.push_back(&mark);
    }
  }
  return marks;
}

Expr point_table(const Buffer& tables, const Expr& frame, const Expr& by_columns) {
  const Expr first_word = select(by_columns, tables.extent(kX) / 2, cast(kLong, 0));
  return call("PointTable", "PointTable", {tables.frame(frame) + first_word * 8});
}

Marker::Marker(Function& f, const plan::Mark& mark, const Expr& frame, Expr step, bool by_columns)
    : f_(f),
      mark_(mark),
      frame_(frame),
      step_(std::move(step)),
      table_(f.let("points", point_table(f.buffer(mark.table), frame, by_columns))) {
  f.unit.module.include("points");
}

Expr Marker::of_table(const char* member, const Expr& argument) const {
  return effect(kLong, fmt::format("{}.{}", table_, member), {argument});
}
Expr Marker::meets(int axis, const Expr& first, const Expr& last) const {
  return effect(kBool, table_.text() + ".meets", {axis, first, last});
}

void Marker::when_in_table(const Coordinates& row, const Expr& last, const InRow& body) const {
  const Expr from = f_.let("from", greater(cast(kLong, row[kX]), low(kX)));
  const Expr to = f_.let("to", lesser(cast(kLong, last), high(kX)));
  Expr in_box = from <= to;
  Expr key = cast(kLong, 0);
  for (const int axis : f_.axes()) {
    if (axis == kX) continue;
    in_box = in_box && meets(axis, row[axis], row[axis]);
    key = (key + row[axis] - low(axis)) * of_table("extent", axis + 1);
  }
  f_.when(in_box, [&] {
    const Expr row_key = f_.let("row_key", key - low(kX));
    body(row_key, row_key + from, f_.let("last_key", row_key + to));
  });
}

void Marker::for_each_point(const Coordinates& row, const Expr& last, const Visit& visit) const {
  when_in_table(row, last, [&](const Expr& row_key, const Expr& first_key, const Expr& last_key) {
    const Expr entry = f_.variable("entry", of_table("first_from", first_key));
    const auto walk = [&](const Expr& goes_on, const Code::Body& body) {
      f_.block(fmt::format("HEADRACE_NO_UNROLL\nwhile ({})", goes_on), body);
    };
    const auto visit_next = [&] {
      visit(f_.let("x", of_table("key", entry) - row_key),
            f_.let("number", of_table("number", entry)));
      f_.assign(entry, entry + 1);
    };
    if (!f_.on_gpu()) return walk(of_table("key", entry) <= last_key, visit_next);
    walk(of_table("key_with_next", entry) <= last_key, [&] {
      const Expr fetched = f_.let("fetched", entry + Expr(kInt, "PointTable::kFetched"));
      walk(entry < fetched && of_table("key", entry) <= last_key, visit_next);
    });
  });
}

// The low halves of two keys tell the distance between them.
Marker::Entries Marker::find(const Coordinates& row, const Expr& last,
                             const Expr& is_wanted) const {
  const Expr zero = cast(kUnsigned, 0);
  const Entries found{f_.variable("first_entry", zero), f_.variable("end_entry", zero),
                      f_.variable("low_key", zero)};
  f_.when(is_wanted, [&] {
    when_in_table(row, last, [&](const Expr& row_key, const Expr& first_key, const Expr& last_key) {
      f_.assign(found.begin, cast(kUnsigned, of_table("first_from", first_key)));
      f_.assign(found.end, cast(kUnsigned, of_table("first_from", last_key + 1)));
      f_.assign(found.row_key, cast(kUnsigned, row_key));
    });
  });
  return {found.begin.settled(), found.end.settled(), found.row_key.settled()};
}

void Marker::for_each_entry(const Entries& entries, const Visit& visit) const {
  f_.rolled_loop("entry", entries.begin, entries.end, 1, [&](const Expr& entry) {
    visit(f_.let("along", cast(kInt, cast(kUnsigned, of_table("key", entry)) - entries.row_key)),
          f_.let("number", of_table("number", entry)));
  });
}

Expr Marker::amount(const Expr& number) const {
  const Buffer& list = f_.buffer(mark_.list.port);
  const Point point = Point{frame_, {}}.with(kX, number);
  return f_.let("amount", mark_.list.inlined == kNone
                              ? load(list.element, cell_of(list, frame_, 0, number))
                              : call_producer(f_.unit, f_.group.inlined[mark_.list.inlined],
                                              list.extents(), {point}, step_, {}));
}

Expr Marker::added(const Expr& value, const Expr& amount) const {
  return effect(value.type(), f_.functor(mark_.stage).text(), {value, amount});
}

Expr Marker::sample_address(const Expr& number) const {
  const Buffer& trace = f_.buffer(mark_.list.port);
  return f_.let("sample", cell_of(trace, frame_, step_ - trace.origin(kY), number));
}

Exprs with_marks(Function& f, const plan::Node& node, const Calls& calls, int width, Exprs values) {
  return for_each_mark(f, node, std::move(values), [&](const plan::Mark& mark, const Exprs& now) {
    const Marker marker(f, mark, calls.sites[0].point.frame, calls.step);
    const Patch patch(f, calls.sites, width);
    patch.for_each_row_near(
        marker, [&](const Expr& row) { patch.mark_row(marker, row, now); },
        graph::first_axis(f.rank));
  });
}

ColumnMarks::ColumnMarks(Function& f, std::vector<Site> sites) : f_(f), sites_(std::move(sites)) {
  const int along = f.rank == 1 ? kX : kY;
  for (const plan::Mark* mark : first_marks(f.group)) {
    const Marker marker(f, *mark, sites_[0].point.frame, 0, true);
    const Patch patch(f, sites_, 1);
    Coordinates first = patch.first();
    std::swap(first[along], first[kX]);
    Expr is_wanted = marker.injects();
    for (const Site& site : sites_) is_wanted = is_wanted || site.live;
    entries_[mark->table] = marker.find(first, patch.last()[along], is_wanted);
  }
}

Expr ColumnMarks::has_point_of(const Expr& number) const {
  Expr found = false;
  for (int each = 0; const plan::Mark* mark : first_marks(f_.group)) {
    const Marker::Entries& entries = entries_.at(mark->table);
    found = found || (number == each++ && entries.begin != entries.end);
  }
  return found;
}

Exprs ColumnMarks::apply(const plan::Node& node, const Expr& step, Exprs values) const {
  const int along = f_.rank == 1 ? kX : kY;
  return for_each_mark(f_, node, std::move(values), [&](const plan::Mark& mark, const Exprs& now) {
    const Marker marker(f_, mark, sites_[0].point.frame, step, true);
    marker.for_each_entry(entries_.at(mark.table), [&](const Expr& place, const Expr& number) {
      mark_sites(f_, marker, sites_, now, number,
                 [&](int site) { return place == sites_[site].point.at[along]; });
    });
  });
}

}  // namespace headrace::emit
