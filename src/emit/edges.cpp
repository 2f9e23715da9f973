#include "emit/edges.hpp"

namespace headrace::emit {
namespace {

class Border {
 public:
  Border(Code& code, const Line& line, const std::function<Expr&(int)>& value)
      : code_(code),
        line_(line),
        value_(value),
        run_(std::max(line.run, 1)),
        low_(static_cast<int>(line.cells.begin)),
        high_(static_cast<int>(line.cells.end) - 1),
        // The cells that an element of the domain may find beyond each border.
        last_before_(line.run > 0 ? -1 : static_cast<int>(line.elements.end) - 2),
        first_after_(line.run > 0 ? line.run : static_cast<int>(line.elements.begin) + 1) {}

  /// Outwards, so that a clamp hands its value on.
  void extend(const std::optional<Expr>& fill) const {
    for (int cell = std::min(last_before_, high_); cell >= low_; --cell)
      replace(cell, line_.origin < graph::round_up(-cell, run_), fill ? *fill : value_(cell + 1));
    for (int cell = std::max(first_after_, low_); cell <= high_; ++cell) {
      replace(cell, line_.origin + graph::round_up(cell + 1, run_) > line_.extent,
              fill ? *fill : value_(cell - 1));
    }
  }

  /// Outwards from each cell that may be on a border, so that it reflects what it has reflected.
  void mirror() const {
    const Expr single = run_ == 1 ? code_.let("single", line_.extent == 1) : false;
    const auto reflect = [&](int border, int distance, const Expr& is_border) {
      if (std::min(border - distance, border + distance) < low_ ||
          std::max(border - distance, border + distance) > high_)
        return;
      replace(border + distance, is_border,
              code_.let("cell", select(single, value_(border), value_(border - distance))));
    };
    for (int distance = 1; distance <= high_ - low_; ++distance) {
      for (int first = last_before_ + 1; first > low_; first -= run_)
        reflect(first, -distance, line_.origin == -first);
      for (int last = first_after_ - 1; last < high_; last += run_)
        reflect(last, distance, line_.origin + (last + 1) == line_.extent);
    }
  }

 private:
  void replace(int cell, const Expr& condition, const Expr& stand_in) const {
    value_(cell) =
        code_.let("cell", select(code_.let("beyond", condition), stand_in, value_(cell)));
  }

  Code& code_;
  const Line& line_;
  const std::function<Expr&(int)>& value_;
  int run_;
  int low_;
  int high_;
  int last_before_;
  int first_after_;
};

}  // namespace

Expr sealed(const Expr& bound) {
  return bound.type() == kInt && !bound.constant() ? call(kInt, "sealed", {bound}) : bound;
}

Expr wrapped(const Expr& index, const Expr& extent) {
  return call(extent.type(), "wrapped", {cast(extent.type(), index), extent});
}

Expr apply_edge(Edge edge, const Expr& index, const Expr& extent) {
  if (edge == Edge::wrap) return wrapped(index, extent);
  if (edge == Edge::mirror)
    return call(extent.type(), "mirrored", {cast(extent.type(), index), extent});
  return clamped(index, 0, sealed(extent - 1));
}

Expr moved_offset(Code& code, graph::AxisWindow window, const Expr& place, const Expr& offset,
                  const Expr& extent, Expr& outside) {
  if (!meets_border(window)) return offset;
  if (window.edge == Edge::constant) {
    outside = code.let("outside", outside || (offset != 0 && !within(place + offset, extent)));
    return offset;
  }
  return code.let(
      "moved",
      select(offset == 0, 0, cast(kInt, apply_edge(window.edge, place + offset, extent) - place)));
}

void apply_border(Code& code, const Line& line, Edge edge, const Expr& fill,
                  const std::function<Expr&(int)>& value) {
  const Border border(code, line, value);
  if (edge == Edge::mirror) return border.mirror();
  border.extend(edge == Edge::constant ? std::optional(fill) : std::nullopt);
}

Expr HeldRange::place(const Expr& index) const {
  const Expr held = clamped(index, first, last);
  return periodic ? wrapped(held, extent) : held;
}

HeldRanges held_ranges(Function& f, const Box& task, const plan::Halo& halo) {
  HeldRanges ranges;
  for (const int axis : f.axes()) {
    HeldRange& held = ranges[axis];
    held.periodic = f.group.periodic[axis];
    held.extent = f.let(named(axis, "extent"), cast(task.begin[axis].type(), f.extent(axis)));
    const Expr first = task.begin[axis] + halo[axis].begin;
    const Expr last = task.end[axis] + (halo[axis].end - 2);
    held.first = f.let(named(axis, "first"), sealed(held.periodic ? first : greater(first, 0)));
    held.last =
        f.let(named(axis, "last"), sealed(held.periodic ? last : lesser(last, held.extent - 1)));
  }
  return ranges;
}

Expr is_needed(Function& f, const Box& task, const plan::Node& node, const HeldRange& held,
               int axis, const Expr& index) {
  const graph::Interval need = node.need[axis];
  return f.let(named(axis, "needed"), index >= task.begin[axis] + need.begin &&
                                          index < task.end[axis] + (need.end - 1) &&
                                          (Expr(held.periodic) || within(index, held.extent)));
}

}  // namespace headrace::emit
