// Where a marching lane is, and how it reaches memory.
#pragma once

#include "emit/edges.hpp"
#include "emit/memory.hpp"

namespace headrace::kinds {

using namespace emit;

/// Which borders a path tests. Between aligned lanes those at the sides cost one select a shuffle,
/// so there the fast path tests them, and a narrow array does not fall to the slow one.
enum class Path { interior, side, anywhere };

class Lane {
 public:
  Lane(Function& f, const Box& of_task)
      : task(of_task),
        along(graph::first_axis(f.rank)),
        planes(along == kZ),
        width(f.config.width),
        aligned(f.unit.aligned),
        whole_patches(aligned && !f.group.periodic[kY]),
        held(held_ranges(f, task, f.group.halo)),
        f_(f) {
    HeldRange& columns = held[kX];
    const Expr begin = task.begin[kX];
    warp_x_ =
        f.let("warp_x", select(begin == 0 && Expr(!columns.periodic), 0, begin - f.layout.left));
    x = f.let("lane_x", warp_x_ + lane_index() * width);
    if (aligned) {
      const Expr past = task.end[kX] + f.layout.right;
      columns.first = f.let("first_lane", sealed(columns.periodic ? warp_x_ : greater(warp_x_, 0)));
      columns.last = f.let(
          "last_lane", sealed((columns.periodic ? past : lesser(past, columns.extent)) - width));
    }
    x_place = place(kX, x);
  }

  bool tests_rows(Path path) const { return planes && (path == Path::anywhere || whole_patches); }

  /// The element of the domain for an index of the task.
  Expr place(int axis, const Expr& index) const {
    return f_.let(named(axis), held[axis].place(index));
  }

  Expr row_place(Path path, int row) const {
    return tests_rows(path) ? place(kY, task.begin[kY] + row) : task.begin[kY] + row;
  }

  Expr column_place(int column) const { return aligned ? x_place + column : place(kX, x + column); }

  /// Whether the fast path can take the task.
  Expr is_inside() const {
    Expr inside = true;
    if (planes && !whole_patches) {
      const graph::Interval halo = f_.group.halo[kY];
      const Expr past = task.begin[kY] + f_.config.rows;
      inside = task.begin[kY] + halo.begin >= 0 && past <= task.end[kY] &&
               past + (halo.end - 1) <= held[kY].extent;
    }
    if (aligned) return inside;
    // No column with a result may be near the border.
    return inside && warp_x_ >= std::min(f_.layout.left, 1) &&
           warp_x_ + plan::kWarpSize * width <= held[kX].extent - std::min(f_.layout.right, 1);
  }

  /// The lane's first column, at index 0 of the other axes. A load's is clamped or wrapped.
  Expr address(const Buffer& buffer, bool loading) const {
    return f_.let("lane",
                  buffer.frame(task.first_frame) +
                      byte_offset(buffer, kX, loading ? x_place : x, loading && held[kX].periodic));
  }

  /// In 2-D, `y` is ignored. `in_halo`: the indices may have wrapped.
  Expr row_address(const Buffer& buffer, Expr lane, const Expr& slice, const Expr& y,
                   bool in_halo) const {
    const auto step = [&](int axis, const Expr& index) {
      lane = f_.let("row",
                    strode(lane, held_index(buffer, axis, index, in_halo && held[axis].periodic),
                           buffer.stride(axis), aligned));
    };
    // The row comes first, as it is the same for every slice.
    if (planes) step(kY, y);
    step(along, slice);
    return lane;
  }

  Type words_type(const Element& element) const {
    return emit::words_type(element.size() * width, widest_word(element.size() * width));
  }

  /// The lane's columns, as words.
  Expr load(const Buffer& buffer, const Expr& row, Path path) const {
    const Type type = words_type(buffer.element);
    if (aligned) return f_.let("words", effect(type, fmt::format("load_early<{}>", type), {row}));
    const auto one_by_one = [&] {
      const bool may_wrap = held[kX].periodic && path != Path::interior;
      const Expr start = f_.let("row", row - byte_offset(buffer, kX, x_place, may_wrap));
      Exprs values;
      for (int column = 0; column < width; ++column)
        values.push_back(emit::load(
            buffer.element, start + byte_offset(buffer, kX, column_place(column), may_wrap)));
      return same_bits(type, packed(values));
    };
    if (path != Path::interior || width == 1) return f_.let("words", one_by_one());
    const Expr words = f_.variable("words", braced(type, {}));
    f_.when(
        is_whole(buffer, held[kX].first, held[kX].last + 1),
        [&] {
          f_.assign(words, same_bits(type, packed(load_rows(f_, buffer.element, {row}, width))));
        },
        [&] { f_.assign(words, one_by_one()); });
    return words.settled();
  }

  void store(const Buffer& buffer, const Expr& row, const Exprs& values) const {
    if (aligned) {
      const int bytes = buffer.element.size() * width;
      const int word = widest_word(bytes);
      const Expr words = f_.variable(
          "words", same_bits(emit::words_type(bytes, std::min(word, 4)), packed(values)));
      // Packed here, the store needs no branch, which would keep slices from overlapping.
      for (int i = 0; buffer.element.size() < 4 && word >= 4 && i < bytes / 4; ++i)
        f_.run(call({}, "simt::pin", {item({}, words, i)}));
      f_.when(owns(0), [&] {
        f_.run(call({}, fmt::format("store<{}, {}>", words.type(), word), {row, words}));
      });
      return;
    }
    f_.when(
        Expr(width > 1) && is_whole(buffer, task.begin[kX], task.end[kX]),
        [&] { store_row(f_, buffer.element, row, values); },
        [&] {
          for (int column = 0; column < width; ++column)
            f_.when(owns(column),
                    [&] { emit::store(f_, row + column * buffer.stride(kX), values[column]); });
        });
  }

  const Box& task;
  const int along;
  const bool planes;
  const int width;
  const bool aligned;
  /// The domain is made of whole patches of rows, whose borders are then as cheap as a lane's.
  const bool whole_patches;
  HeldRanges held;
  /// The lane's first column, and where that lies in the domain.
  Expr x;
  Expr x_place;

 private:
  Expr owns(int column) const {
    return f_.let("owned", within(x + column - task.begin[kX], task.end[kX] - task.begin[kX]));
  }

  Expr is_whole(const Buffer& buffer, const Expr& from, const Expr& to) const {
    return f_.let("is_whole",
                  buffer.stride(kX) == buffer.element.size() && x >= from && x + width <= to);
  }

  Function& f_;
  Expr warp_x_;
};

}  // namespace headrace::kinds
