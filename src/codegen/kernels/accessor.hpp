// What a stage's functor is given for each of its reads.
#pragma once

#include "codegen/kernels/group.hpp"
#include "codegen/kernels/stray.hpp"

namespace headrace::kernels {

using Offsets = Array<int, kAxes>;

template <class T>
concept Countable = requires(T number) {
  number % 2;
};

/// Of all integers only a literal 0 converts to a pointer, and it prefers that to an `AnyOffset`.
using LiteralZero = const struct NoOffset*;
struct AnyOffset {
  AnyOffset() = default;
  AnyOffset(Countable auto /*offset*/) {}
};

template <class Read, class Fetch>
class Accessor {
 public:
  using T = typename Read::Element;

  Accessor(const Fetch& fetch, const Coordinates& anchor, const Coordinates& extents, Stray& stray,
           int number)
      : fetch_(fetch), anchor_(anchor), extents_(&extents), stray_(&stray), number_(number) {}

  T operator()() const {
    if constexpr (Read::kWhole || !Read::kTakesOffsets) {
      return fetch_(Offsets{});
    } else {
      return checked(Offsets{});
    }
  }
  template <class... Offset>
  T operator()(Offset... given) const requires(Read::kTakesOffsets) {
    static_assert(sizeof...(Offset) == Read::kRank, "give one offset an axis, or none");
    static_assert((Countable<Offset> && ...), "offsets and indices are integers");
    if constexpr (Read::kWhole) {
      // Narrow indices meet the edge in 32 bits, at half the cost.
      constexpr bool kNarrow = (kSame<decltype(+given), int> && ...);
      return fetch_(spread<Either<kNarrow, int, Index>>(Sequence<Read::kRank>{}, given...));
    } else {
      return checked(spread<int>(Sequence<Read::kRank>{}, narrowed(given)...));
    }
  }
  T operator()(LiteralZero /*w*/, LiteralZero /*z*/ = {}, LiteralZero /*y*/ = {},
               LiteralZero /*x*/ = {}) const requires(!Read::kTakesOffsets) {
    return (*this)();
  }
  T operator()(AnyOffset /*w*/, AnyOffset /*z*/ = {}, AnyOffset /*y*/ = {},
               AnyOffset /*x*/ = {}) const requires(!Read::kTakesOffsets) {
    static_assert(Read::kTakesOffsets, "a read by at() has no neighbours; declare it by around()");
    return (*this)();
  }
  constexpr int low(int axis) const {
    return choose(own_axis(axis), Read::low(0), Read::low(1), Read::low(2), Read::low(3));
  }
  constexpr int high(int axis) const {
    return choose(own_axis(axis), Read::high(0), Read::high(1), Read::high(2), Read::high(3));
  }
  Index anchor(int axis) const { return anchor_[own_axis(axis)]; }
  Index extent(int axis) const { return (*extents_)[own_axis(axis)]; }

 private:
  static constexpr int kFirst = kAxes - Read::kRank;

  constexpr int own_axis(int axis) const {
    return kFirst +
           (axis >= 0 && axis < Read::kRank ? axis : stray_->check_axis(axis, Read::kRank));
  }

  static constexpr int choose(int axis, int w, int z, int y, int x) {
    return axis == kX ? x : axis == kY ? y : axis == kZ ? z : w;
  }

  template <class Int, int... Axis, class... Offset>
  static Array<Int, kAxes> spread(Integers<Axis...> /*axes*/, Offset... given) {
    Array<Int, kAxes> offsets{};
    ((offsets.items[kFirst + Axis] = static_cast<Int>(given)), ...);
    return offsets;
  }

  /// An offset that passes 32 bits stays outside every window.
  template <class Offset>
  static int narrowed(Offset offset) {
    if constexpr (sizeof(Offset) > sizeof(int))
      return static_cast<int>(clamped<Index>(static_cast<Index>(offset), -0x7FFFFFFF, 0x7FFFFFFF));
    return static_cast<int>(offset);
  }

  /// Free where the compiler knows the offsets. A stray read is noted, and stays in the window.
  T checked(Offsets offsets) const { return checked(offsets, Sequence<Read::kRank>{}); }
  template <int... Axis>
  T checked(Offsets offsets, Integers<Axis...> /*axes*/) const {
    const bool inside =
        (true & ... & (from_low<kFirst + Axis>(offsets) < Read::size(kFirst + Axis)));
    bool declared = inside;
    if constexpr (!kSame<typename Read::Taps, void>) {
      unsigned long cell = 0;
      ((cell = cell * Read::size(kFirst + Axis) + from_low<kFirst + Axis>(offsets)), ...);
      declared &= Read::Taps::has(cell);
    }
    if (!declared) {
      stray_->read = number_;
      stray_->rank = Read::kRank;
      ((stray_->offsets[Axis] = offsets.items[kFirst + Axis]), ...);
    }
    ((offsets.items[kFirst + Axis] = inside && Read::size(kFirst + Axis) > 1
                                         ? offsets.items[kFirst + Axis]
                                         : Read::low(kFirst + Axis)),
     ...);
    return fetch_(offsets);
  }
  template <int Axis>
  static unsigned from_low(const Offsets& offsets) {
    return static_cast<unsigned>(offsets.items[Axis]) - static_cast<unsigned>(Read::low(Axis));
  }

  Fetch fetch_;
  Coordinates anchor_;
  const Coordinates* extents_;
  Stray* stray_;
  int number_;
};

template <int Rank>
class Position {
 public:
  Position(const Coordinates& at, const Coordinates& extents, Stray& stray)
      : at_(at), extents_(&extents), stray_(&stray) {}

  Index operator[](int axis) const { return at_[own_axis(axis)]; }
  Index extent(int axis) const { return (*extents_)[own_axis(axis)]; }

 private:
  int own_axis(int axis) const { return kAxes - Rank + stray_->check_axis(axis, Rank); }

  Coordinates at_;
  const Coordinates* extents_;
  Stray* stray_;
};

/// The fetch of a pointwise read.
template <class T>
struct OwnValue {
  T value;
  T operator()(const Offsets& /*offsets*/) const { return value; }
};

}  // namespace headrace::kernels
