// A functor's offsets may be computed, so a tap from memory is a function of them. There is one for
// each read and each path, and it has only the tests that the path needs.
#include <algorithm>
#include <bit>

#include "emit/call.hpp"
#include "emit/edges.hpp"

namespace headrace::emit {
namespace {

constexpr int kWidestUnrolled = 16;
constexpr int kWidestInAssembly = 4;
constexpr int kWordBytes = 16;

class Tap {
 public:
  /// `run`: how many neighbours along x a thread takes, from `run_start`.
  Tap(Unit& unit, const NodeRead& read, Access access, int run, const Type& offset_type)
      : f_(unit),
        read_(read),
        access_(access),
        run_(run),
        buffer_(f_.buffer(read.operand.port)),
        given_(read.rank(), offset_type),
        inside_(access.known >= Known::inside && read.has_interior()) {}

  std::string member_function() {
    f_.run("return {}", value());
    return fmt::format("  {} operator()({}) const {{\n{}  }}\n", buffer_.element.name, given_.list,
                       f_.print(2));
  }

 private:
  /// The rule of the edge that a read may meet along `axis`.
  [[nodiscard]] std::optional<Edge> edge_met(int axis) const {
    if (inside_) return std::nullopt;
    return read_.edge(axis);
  }

  Expr value() {
    const bool in_words = access_.known == Known::words || access_.known == Known::rows;
    if (in_words && read_.fills_words() && run_ * size() % kWordBytes == 0) return from_word();
    if (spans_planes()) return across_planes();
    return inside_ && read_.producer() == nullptr ? beside_anchor() : anywhere();
  }

  int size() const { return buffer_.element.size(); }
  auto axes() const { return axes_of(read_.rank()); }
  Expr anchor(int axis) const { return cast(access_.index_type(), given_.anchor[axis]); }
  Expr step_along(int axis) const { return axis == kX ? size() : cast(kInt, buffer_.stride(axis)); }
  Expr or_fill(const Expr& outside, const Expr& value) {
    if (outside.is(0)) return value;
    f_.when(outside, [&] { f_.run("return {}", read_.fill(f_)); });
    return value;
  }

  bool spans_planes() const {
    const auto wraps = [&](int axis) {
      return read_.edge(axis) == Edge::wrap || f_.group.periodic[axis];
    };
    return access_.narrow && access_.known != Known::nothing && read_.producer() == nullptr &&
           !read_.whole() && read_.moves(kZ) && std::ranges::none_of(axes_of(kAxes), wraps) &&
           (access_.known != Known::aligned || !read_.shares_words());
  }

  /// Such a window has many rows, so each tap is found from one hidden address.
  Expr from_hidden(const Coordinates& place, const Coordinates& offsets) {
    Expr own = buffer_.frame(frame_);
    Expr moved = cast(kLong, 0);
    for (const int axis : axes()) {
      own = own + cast(kLong, held_index(buffer_, axis, place[axis])) * step_along(axis);
      moved = moved + cast(kLong, offsets[axis]) * step_along(axis);
    }
    return f_.let("address", f_.let("own", opaque(own)) + moved);
  }

  Expr across_planes() {
    Coordinates place;
    Coordinates offsets = given_.offsets;
    Expr outside = false;
    for (const int axis : axes()) {
      place[axis] = f_.let(named(axis), anchor(axis));
      const Expr extent = cast(kInt, buffer_.extent(axis));
      const std::optional<Edge> edge = edge_met(axis);
      if (edge == Edge::constant) {
        outside = outside || !within(place[axis] + offsets[axis], extent);
      } else if (edge) {
        offsets[axis] =
            f_.let("moved", apply_edge(read_.window(axis), place[axis] + offsets[axis], extent) -
                                place[axis]);
      }
    }
    return or_fill(outside, load(buffer_.element, from_hidden(place, offsets)));
  }

  /// The taps of a run that fall in one word share its load. That has no condition, or it could not
  /// be shared: beyond a constant edge, it takes a word at the anchor's row or column instead.
  Expr from_word() {
    const int count = kWordBytes / size();
    Coordinates place;
    Coordinates offsets = given_.offsets;
    const Expr column = f_.let("column", given_.element + offsets[kX]);
    Expr in_word = f_.let("in_word", column & (count - 1));
    offsets[kX] = f_.let("moved", column - in_word);
    Expr outside = false;
    for (const int axis : axes()) {
      place[axis] = f_.let(named(axis), axis == kX ? cast(kInt, run_start_) : anchor(axis));
      if (axis != kX && access_.known == Known::rows) continue;
      const Expr extent = cast(kInt, buffer_.extent(axis));
      const Expr offset = offsets[axis];
      const Expr index = place[axis] + offset;
      const Expr beyond =
          f_.let("beyond", select(offset < 0, index<0, offset> 0 && index >= extent));
      const Edge edge = read_.edge(axis).value_or(Edge::clamp);
      Expr instead = 0;
      if (edge == Edge::constant) {
        outside = outside || beyond;
      } else if (axis == kX) {
        in_word = f_.let("in_word", select(beyond, select(offset < 0, 0, count - 1), in_word));
        instead = select(offset < 0, 0, extent - count) - place[axis];
      } else {
        instead = apply_edge({.edge = edge}, index, extent) - place[axis];
      }
      offsets[axis] = f_.let("moved", select(beyond, instead, offset));
    }
    const Expr word =
        f_.let("word", effect("auto", "load_whole<16>", {from_hidden(place, offsets)}));
    const Exprs values = unpacked(f_, buffer_.element, word, count);
    Expr value = values[0];
    for (int i = 1; i < count; ++i) value = f_.let("value", select(in_word == i, values[i], value));
    return select(outside, read_.fill(f_), value);
  }

  /// Whether its stage is computed for each tap of another. A patch's is computed once.
  bool is_inlined() const {
    return f_.group.finer.empty() &&
           std::ranges::count(f_.group.inlined, read_.node.stage, &plan::Node::stage) > 0;
  }

  /// A wide window that slides by a map, beside tables, is likely read at offsets from those. Then
  /// nothing unrolls, and sums in 64 bits would only cost registers.
  bool is_probed() const {
    const auto is_table = [](const graph::Read& read) {
      return read.kind == graph::ReadKind::whole;
    };
    return read_.size(kX) > kWidestUnrolled && !read_.declared.plain() &&
           std::ranges::any_of(f_.graph.stages[read_.node.stage].reads, is_table);
  }

  Expr beside_anchor() {
    Expr row = buffer_.frame(frame_);
    Expr moved = 0;  // an interior exists only where this cannot overflow
    // NVRTC neither shares assembly between taps, nor unrolls a loop that has much of it.
    const bool is_plain = f_.on_gpu() && read_.size(kX) > kWidestInAssembly && !is_probed();
    const bool narrow = access_.narrow && !is_plain;
    const bool unrolled = read_.size(kX) <= kWidestUnrolled;
    for (const int axis : axes()) {
      if (axis == kX) break;
      Expr index = held_index(buffer_, axis, anchor(axis));
      if (narrow && unrolled) {
        index = index + given_.offsets[axis];
      } else {
        moved = moved + given_.offsets[axis] * step_along(axis);
      }
      row = f_.let("row", strode(row, index, buffer_.stride(axis), narrow));
    }
    moved = f_.let("moved", moved);
    const graph::IndexMap map = read_.declared.map_of(kX).constant;
    const std::int64_t stride = map.scale * size();
    if (access_.known == Known::aligned && read_.shares_words() && run_ * stride % 8 == 0) {
      // A constant, so the taps of a run that fall in one word share its load.
      const Expr byte =
          f_.let("byte", given_.element * stride + (given_.offsets[kX] + map.offset) * size());
      const Expr word =
          effect(kUnsignedLong, "load_whole<8>", {row + run_start_ * stride + moved + (byte & ~7)});
      return unpacked(f_, buffer_.element, f_.let("word", word >> 8 * (byte & 7)), 8 / size())[0];
    }
    if (read_.rank() == 0) return load(buffer_.element, row);
    // In 32 bits, NVRTC would miss that neighbours call an inlined stage at the same places.
    const Expr column = is_inlined() ? cast(kLong, given_.anchor[kX]) : anchor(kX);
    const Expr own = f_.let("own", row + cast(kLong, held_index(buffer_, kX, column)) * size());
    if (is_plain)
      return load(buffer_.element,
                  own + cast(kLong, moved) + cast(kLong, given_.offsets[kX]) * size());
    const Expr along = given_.offsets[kX] * size();
    // Offsets of a wide window are likely computed in a loop. Shown the anchor's terms, the
    // compiler adds them up anew for each tap.
    return load(buffer_.element, unrolled ? own + moved + along : opaque(own) + (moved + along));
  }

  Expr anywhere() {
    Point point{frame_, {}};
    Expr outside = false;
    for (const int axis : axes()) {
      const Expr offset = given_.offsets[axis];
      const std::optional<Edge> edge = edge_met(axis);
      Expr& index = point.at[axis];
      index = f_.let(named(axis), read_.whole() ? cast((anchor(axis) + offset).type(), offset)
                                                : anchor(axis) + offset);
      if (read_.whole() && offset.type() == kInt && edge == Edge::clamp) {
        const Expr last = buffer_.extent(axis) - 1;
        const Expr bound =
            cast(kInt, access_.narrow ? last : lesser(last, std::numeric_limits<int>::max()));
        index =
            f_.let(named(axis), cast(kLong, cast(kUnsigned, clamped(offset, 0, sealed(bound)))));
      } else if (edge) {
        // Reads of the group's own domain share their indices.
        const bool in_place = read_.declared.plain() &&
                              read_.source().domain == f_.graph.domain_of(read_.node.stage).domain;
        const bool shares = in_place &&
                            read_.source().domain == f_.graph.fields[f_.group.domain].domain &&
                            f_.layout.staged.empty();
        const Expr extent = cast(index.type(), shares ? f_.extent(axis) : buffer_.extent(axis));
        const std::int64_t reach =
            in_place ? std::max(-read_.window(axis).low, read_.window(axis).high) : kAnyReach;
        if (edge == Edge::constant) outside = outside || !within(index, extent);
        // Such an element is not read at all.
        if (edge != Edge::constant)
          index = f_.let(named(axis), apply_edge(read_.window(axis), index, extent, reach));
      }
    }
    or_fill(outside, 0);
    return read_.producer() != nullptr ? produced(point) : loaded(point);
  }

  Expr produced(const Point& point) {
    const Known passed = inside_ ? Known::inside : std::min(access_.known, Known::dense);
    return call_producer(f_.unit, *read_.producer(), buffer_.extents(),
                         {point, member(kBool, given_.place, ".live")}, {kLong, "step"},
                         access_.knowing(passed));
  }

  /// A CPU's vectoriser needs one base, and gains only with offsets of 32 bits.
  Expr gathered(const Point& point) {
    Expr offset = 0;
    for (const int axis : axes()) offset = offset + cast(kInt, point.at[axis]) * step_along(axis);
    const Type type = stored_type(buffer_.element);
    return decoded(buffer_.element,
                   effect(type, fmt::format("gather<{}>", type), {buffer_.frame(frame_), offset}));
  }

  Expr loaded(const Point& point) {
    if (read_.gathers() && access_.known >= Known::inside) return gathered(point);
    const bool dense = access_.known != Known::nothing;
    Expr address = buffer_.shared_frame(frame_);
    for (const int axis : axes()) {
      Expr local = cast(access_.index_type(), point.at[axis]);
      // A whole read needs all of its source, so that buffer starts at the origin.
      if (!read_.whole())
        local = held_index(buffer_, axis, local,
                           read_.edge(axis) == Edge::wrap || f_.group.periodic[axis]);
      if (!dense || axis != kX) {
        address = f_.let("row", strode(address, local, buffer_.stride(axis), access_.narrow));
      } else if (access_.narrow && read_.whole()) {
        // Shown the row's terms, the compiler adds them up anew for each index.
        address = opaque(address) + cast(kLong, point.at[kX]) * size();
      } else if (access_.narrow && f_.on_gpu() && edge_met(kX) && size() > 1 &&
                 std::has_single_bit(static_cast<unsigned>(size()))) {
        const int bits = std::countr_zero(static_cast<unsigned>(size()));
        address = address + call(kLong, fmt::format("simt::shifted<{}>", bits), {local});
      } else {
        address = address + cast(kLong, local) * size();
      }
    }
    return load(buffer_.element, address + buffer_.distance);
  }

  Function f_;
  const NodeRead& read_;
  Access access_;
  int run_;
  const Buffer& buffer_;
  FetchParameters given_;
  bool inside_;
  Expr frame_{kLong, "frame"};
  Expr run_start_{kLong, "run_start"};
};

}  // namespace

Expr memory_fetcher(Function& f, const NodeRead& read, const Calls& calls) {
  const int run = calls.form_run ? static_cast<int>(calls.sites.size()) : 1;
  std::string members = Tap(f.unit, read, calls.access, run, kInt).member_function();
  // Narrow indices meet the edge in 32 bits, at half the cost.
  if (read.whole() && read.rank() > 0)
    members += Tap(f.unit, read, calls.access, run, kLong).member_function();
  const Point& first = calls.sites[0].point;
  std::string fields = "  const Arguments& arguments;\n  long frame;\n";
  Exprs values{{{}, "arguments"}, first.frame};
  for (const auto& [name, value] : {std::pair{"step", calls.step}, {"run_start", first.at[kX]}}) {
    if (members.find(name) == std::string::npos) continue;
    fields += fmt::format("  long {};\n", name);
    values.push_back(value);
  }
  return braced(f.unit.define("Fetch", fmt::format("\nstruct @ {{\n{}\n{}}};\n", fields, members)),
                values);
}

}  // namespace headrace::emit
