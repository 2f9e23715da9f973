// Calls a stage's functor for one element, with an accessor for each of its reads.
#pragma once

#include "codegen/kernels/accessor.hpp"
#include "codegen/kernels/edges.hpp"

namespace headrace::kernels {

/// What an element may assume of its reads from memory.
enum class Known {
  nothing,
  dense,    // elements are adjacent along x
  words,    // `dense`, and `Header::aligned` is 16
  rows,     // `words`, and each window that `has_interior` leaves its source only along x
  inside,   // `dense`, and each window that `has_interior` lies within its source
  aligned,  // and every row that is read is made of whole, aligned 8-byte words
  patches,  // `inside`, and the caller supplies the reads that its load policy names
};

/// One element of one stage.
template <class Group>
struct Site {
  const typename Group::Arguments* arguments;
  const Coordinates* extents;
  Point point;
  int step;
  /// It is element `in_run` of the `run` that a thread takes from `run_start` along x.
  Index run_start = 0;
  int in_run = 0;
  int run = 1;
  /// False where the functor is called on stand-ins for values, and its result is discarded.
  bool live = true;
};

template <class Stage, class Memory, Known Assumed, class Group, class FromNode>
typename Stage::Result evaluate(const Site<Group>& site, const FromNode& from_node);

/// Reads from a buffer, or computes the element there and then if its stage is inlined.
template <class Group, class Read, class Memory, Known Assumed>
struct MemoryFetch {
  using T = typename Read::Element;
  static constexpr bool kInside = Assumed >= Known::inside && Read::has_interior();
  static constexpr bool kDense = Assumed != Known::nothing;
  /// The element's own, with the read's anchor as its point.
  Site<Group> site;

  template <class Offset>
  T operator()(const Array<Offset, kAxes>& offsets) const {
    const Buffer& buffer = site.arguments->buffers[Read::kBuffer];
    if constexpr ((Assumed == Known::words || Assumed == Known::rows) && Read::fills_words() &&
                  spans_planes()) {
      if (site.run * sizeof(T) % kWordBytes == 0) return from_word(buffer, offsets);
    }
    if constexpr (spans_planes()) {
      return across_planes(buffer, offsets);
    } else if constexpr (kInside && !Read::kInlined) {
      return beside_anchor(buffer, offsets);
    } else {
      return anywhere(buffer, offsets);
    }
  }

 private:
  using Int = IndexOf<Memory>;
  static constexpr int kWidestUnrolled = 16;
  static constexpr int kWordBytes = 16;
  static constexpr int kLargestInt = 0x7FFFFFFF;

  template <int Axis>
  Int held_anchor(const Buffer& buffer) const {
    return held_index<Axis, false>(buffer, static_cast<Int>(site.point.at[Axis]));
  }

  static consteval bool spans_planes() {
    bool wraps = false;
    for (int axis = 0; axis < kAxes; ++axis)
      wraps |= Read::rule(axis) == kWrap || Group::periodic(axis);
    return kIsNarrow<Memory> && kDense && !Read::kInlined && !Read::kWhole && Read::moves(kZ) &&
           !wraps && (Assumed != Known::aligned || !Read::shares_words());
  }

  /// Such a window has many rows, so each tap is found from one hidden address.
  T across_planes(const Buffer& buffer, const Offsets& offsets) const {
    const auto step = [&](int axis) {
      return axis == kX ? int{sizeof(T)} : static_cast<int>(buffer.stride[axis]);
    };
    const char* anchor = buffer.data + site.point.frame * buffer.frame_stride;
    Index moved = 0;
    bool outside = false;
    for_axes<Read::kRank>([&]<int Axis>(Constant<Axis>) {
      constexpr int kRule = kInside ? kNoBorder : Read::rule(Axis);
      const auto place = static_cast<int>(site.point.at[Axis]);
      const auto extent = static_cast<int>(buffer.extent[Axis]);
      int offset = offsets[Axis];
      if constexpr (kRule == kConstant) {
        outside |= !within(place + offset, extent);
      } else if constexpr (kRule != kNoBorder) {
        offset = apply_rule<kRule>(place + offset, extent) - place;
      }
      anchor += Index{held_anchor<Axis>(buffer)} * step(Axis);
      moved += Index{offset} * step(Axis);
    });
    const char* address = Memory::opaque(anchor) + moved;
    return outside ? Read::fill(*site.arguments) : Memory::template load<T>(address);
  }

  /// The taps of a run that fall in one word share its load. That has no condition, or it could not
  /// be shared: beyond a constant edge, it takes a word at the anchor's row or column instead.
  T from_word(const Buffer& buffer, Offsets offsets) const {
    constexpr int kInWord = kWordBytes / sizeof(T);
    const int column = site.in_run + offsets[kX];
    int in_word = column & (kInWord - 1);
    offsets[kX] = column - in_word;
    const char* anchor = buffer.data + site.point.frame * buffer.frame_stride;
    Index moved = 0;
    bool outside = false;
    for_axes<Read::kRank>([&]<int Axis>(Constant<Axis>) {
      const auto place = static_cast<int>(Axis == kX ? site.run_start : site.point.at[Axis]);
      const auto extent = static_cast<int>(buffer.extent[Axis]);
      const int step = Axis == kX ? int{sizeof(T)} : static_cast<int>(buffer.stride[Axis]);
      int offset = offsets[Axis];
      const bool beyond = offset < 0 ? place + offset < 0 : offset > 0 && place + offset >= extent;
      if (beyond && (Axis == kX || Assumed != Known::rows)) {
        outside |= Read::rule(Axis) == kConstant;
        if constexpr (Read::rule(Axis) == kConstant) {
          offset = 0;
        } else if constexpr (Axis == kX) {
          in_word = offset < 0 ? 0 : kInWord - 1;
          offset = (offset < 0 ? 0 : extent - kInWord) - place;
        } else {
          offset = apply_rule<Read::rule(Axis)>(place + offset, extent) - place;
        }
      }
      anchor += Index{held_index<Axis, false>(buffer, place)} * step;
      moved += Index{offset} * step;
    });
    const auto word =
        same_bits<Array<T, kInWord>>(Memory::load_widest_word(Memory::opaque(anchor) + moved));
    T element = word[0];
    repeat<kInWord>([&](int i) { element = i == in_word ? word[i] : element; });
    return outside ? Read::fill(*site.arguments) : element;
  }

  T beside_anchor(const Buffer& buffer, const Offsets& offsets) const {
    const char* row = buffer.data + site.point.frame * buffer.frame_stride;
    int moved = 0;  // an interior exists only where this cannot overflow
    for_axes<Read::kRank>([&]<int Axis>(Constant<Axis>) {
      if constexpr (Axis != kX && kIsNarrow<Memory> && Read::size(kX) <= kWidestUnrolled) {
        row = strode<Memory>(row, held_anchor<Axis>(buffer) + offsets[Axis], buffer.stride[Axis]);
      } else if constexpr (Axis != kX) {
        row = strode<Memory>(row, held_anchor<Axis>(buffer), buffer.stride[Axis]);
        moved += offsets[Axis] * static_cast<int>(buffer.stride[Axis]);
      }
    });
    constexpr int kSize = sizeof(T);
    if constexpr (Assumed == Known::aligned && Read::shares_words()) {
      using Anchored = typename Read::template AnchorOf<kX>;
      constexpr int kStride = Anchored::kScale * kSize;
      if (site.run * kStride % 8 == 0) {
        // A constant, so the taps of a run that fall in one word share its load.
        const int byte = site.in_run * kStride + (Anchored::kOffset + offsets[kX]) * kSize;
        const auto word =
            Memory::load_whole_word(row + site.run_start * kStride + moved + (byte & ~7));
        return same_bits<Array<T, 8 / kSize>>(word >> (8 * (byte & 7)))[0];
      }
    }
    const char* anchor = row + Index{held_anchor<kX>(buffer)} * kSize;
    if constexpr (Read::size(kX) > kWidestUnrolled) {
      // Offsets are likely computed in a loop. Shown the anchor's terms, the compiler adds them up
      // anew for each tap.
      return Memory::template load<T>(Memory::opaque(anchor) + (moved + offsets[kX] * kSize));
    }
    return Memory::template load<T>(anchor + moved + offsets[kX] * kSize);
  }

  template <class Offset>
  T anywhere(const Buffer& buffer, const Array<Offset, kAxes>& offsets) const {
    using Sum = decltype(Int{} + Offset{});
    Point point = site.point;
    bool outside = false;
    for_axes<Read::kRank>([&]<int Axis>(Constant<Axis>) {
      constexpr int kRule = Read::rule(Axis);
      if constexpr (kInside || kRule == kNoBorder) {
        point.at[Axis] += offsets[Axis];
      } else if constexpr (Read::kWhole && kSame<Offset, int> && kRule == kClamp) {
        const Index last = buffer.extent[Axis] - 1;
        point.at[Axis] = static_cast<unsigned>(clamped<int>(
            offsets[Axis], 0,
            sealed(static_cast<int>(kIsNarrow<Memory> ? last : lesser<Index>(last, kLargestInt)))));
      } else {
        const Sum index = static_cast<Sum>(point.at[Axis]) + offsets[Axis];
        const auto extent = static_cast<Sum>(buffer.extent[Axis]);
        if constexpr (kRule == kConstant) outside |= !within(index, extent);
        point.at[Axis] = apply_rule<kRule>(index, extent);
      }
    });
    return outside ? Read::fill(*site.arguments) : element(buffer, point);
  }

  T element(const Buffer& buffer, const Point& point) const {
    if constexpr (Read::kInlined && requires { Memory::kCallsProducers; }) {
      return Memory::template produce<typename Read::Producer>(
          Site<Group>{site.arguments, &buffer.extent, point, site.step, 0, 0, 1, site.live});
    } else if constexpr (Read::kInlined) {
      constexpr Known kPassed = kInside ? Known::inside : kDense ? Known::dense : Known::nothing;
      return evaluate<typename Read::Producer, Memory, kPassed>(
          Site<Group>{site.arguments, &buffer.extent, point, site.step, 0, 0, 1, site.live}, 0);
    } else {
      const char* address = buffer.data + point.frame * buffer.frame_stride;
      for_axes<Read::kRank>([&]<int Axis>(Constant<Axis>) {
        auto local = static_cast<Int>(point.at[Axis]);
        // A whole read needs all of its source, so that buffer starts at the origin.
        if constexpr (!Read::kWhole)
          local =
              held_index<Axis, (Read::rule(Axis) == kWrap || Group::periodic(Axis))>(buffer, local);
        if constexpr (kIsNarrow<Memory> && kDense && Axis == kX && Read::kWhole) {
          // Shown the row's terms, the compiler adds them up anew for each index.
          address = Memory::opaque(address) + point.at[kX] * static_cast<Index>(sizeof(T));
        } else if constexpr (kDense && Axis == kX) {
          address += local * static_cast<Index>(sizeof(T));
        } else {
          address = strode<Memory>(address, local, buffer.stride[Axis]);
        }
      });
      return Memory::template load<T>(address);
    }
  }
};

template <class Read, class Memory, Known Assumed>
consteval bool is_supplied() {
  if constexpr (Assumed == Known::patches) return Memory::template supplies<Read>();
  return false;
}

template <class Anchored, class Memory, class Group>
Index anchor_at(const Site<Group>& site) {
  if constexpr (requires { Memory::kVectorises; } && Anchored::kFixed) {
    // A vectoriser has to see that consecutive runs read consecutive elements.
    if (Anchored::kFollows == kX && site.run > 1 && site.run == Anchored::kDivisor) {
      return site.run_start / Anchored::kDivisor * Anchored::kScale +
             floor_div(Index{site.in_run} * Anchored::kScale + Anchored::kOffset,
                       Anchored::kDivisor);
    }
  }
  return Anchored::at(*site.arguments, site.point.at);
}

template <class Stage, class Memory, Known Assumed, int Number, class Group, class FromNode>
auto argument_for(const Site<Group>& site, const FromNode& from_node, Stray& stray) {
  using Read = TypeAt<Number, typename Stage::Reads>;
  if constexpr (Read::kVia == Via::position) {
    return Position<Stage::kRank>(site.point.at, *site.extents, stray);
  } else if constexpr (Read::kVia == Via::step) {
    return site.arguments->header.step + site.step;
  } else if constexpr (Read::kVia == Via::sink) {
    return from_node(Constant<Number>{});
  } else if constexpr (Read::kVia == Via::memory) {
    using Fetch = MemoryFetch<Group, Read, Memory, Assumed>;
    Fetch fetch{site};
    for_axes<kAxes>([&]<int Axis>(Constant<Axis>) {
      fetch.site.point.at[Axis] = anchor_at<typename Read::template AnchorOf<Axis>, Memory>(site);
    });
    const Coordinates& extents = site.arguments->buffers[Read::kBuffer].extent;
    if constexpr (is_supplied<Read, Memory, Assumed>()) {
      return Accessor<Read, decltype(from_node(Constant<Number>{}))>(
          from_node(Constant<Number>{}), fetch.site.point.at, extents, stray, Number);
    } else {
      return Accessor<Read, Fetch>(fetch, fetch.site.point.at, extents, stray, Number);
    }
  } else {
    return Accessor<Read, decltype(from_node(Constant<Number>{}))>(
        from_node(Constant<Number>{}), site.point.at, *site.extents, stray, Number);
  }
}

template <class Stage, class Memory, Known Assumed, class Group, class FromNode, int... Number>
typename Stage::Result call_functor(const Site<Group>& site,
                                    [[maybe_unused]] const FromNode& from_node,
                                    Integers<Number...> /*reads*/) {
  const typename Stage::Functor& functor = Stage::functor(*site.arguments);
  Stray stray;
  const auto result =
      functor(argument_for<Stage, Memory, Assumed, Number>(site, from_node, stray)...);
  if constexpr (Stage::kIdOffset != kNone) {
    if (stray.read != kNone && site.live) {
      Memory::raise(site.arguments->header.stray,
                    stray.report(site.arguments->template value<int, Stage::kIdOffset>()));
    }
  }
  static_assert(kSame<decltype(result), const typename Stage::Result>,
                "a stage returns another type here than in the host program");
  return result;
}

/// `from_node(Constant<read>)` gives a function from `Offsets` to an element of that read's node,
/// or the sink of an emit.
template <class Stage, class Memory, Known Assumed, class Group, class FromNode>
typename Stage::Result evaluate(const Site<Group>& site, const FromNode& from_node) {
  return call_functor<Stage, Memory, Assumed>(site, from_node, typename Stage::Reads::Positions{});
}

/// An element of the group's own domain.
template <class Group>
Site<Group> site_at(const typename Group::Arguments& arguments, const Point& point, int step,
                    bool live = true) {
  return {&arguments, &arguments.header.extent, point, step, 0, 0, 1, live};
}

/// `Count` elements of a node, in registers.
template <class T, int Count>
struct Cells {
  Array<T, Count> cells = zeroed<Array<T, Count>>();

  T& operator[](int index) { return cells[index]; }
  const T& operator[](int index) const { return cells[index]; }
};

template <int Count>
struct CellsOf {
  template <class Node>
  using Type = Cells<typename Node::Element, Count>;
};
template <class Group, int Count>
using NodeCells = typename Group::Nodes::template Mapped<CellsOf<Count>::template Type>;

}  // namespace headrace::kernels
