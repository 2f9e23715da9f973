// The vocabulary in which generated glue describes a fused group.
#pragma once

#include "codegen/kernels/arguments.hpp"

namespace headrace::kernels {

/// Those of `headrace::Edge`, in order, and one for a read that cannot leave its source.
enum Rule : int { kClamp, kConstant, kWrap, kMirror, kNoBorder };

inline constexpr int kMaxTiling = 4;

enum class Via { node, memory, position, step, sink };

/// Per-axis offsets, both included.
template <class Lows, class Highs>
struct Span {
  static consteval int low(int axis) { return Lows::at(axis); }
  static consteval int high(int axis) { return Highs::at(axis); }
  static consteval int size(int axis) { return high(axis) - low(axis) + 1; }
  static consteval bool moves(int axis) { return low(axis) != 0 || high(axis) != 0; }
  static consteval bool pointwise() { return !moves(0) && !moves(1) && !moves(2) && !moves(3); }
};
using NoSpan = Span<Integers<0, 0, 0, 0>, Integers<0, 0, 0, 0>>;

/// An axis of a source, anchored by constants at the stage's axis `Follows`, if any.
template <int Follows, int Scale, int Offset, int Divisor>
struct Anchor {
  static constexpr bool kFixed = true;
  static constexpr int kFollows = Follows;
  static constexpr int kScale = Scale;
  static constexpr int kOffset = Offset;
  static constexpr int kDivisor = Divisor;

  template <class Args>
  static Index at(const Args& /*arguments*/, const Coordinates& place) {
    if constexpr (Follows == kNone) {
      return floor_div(Offset, Divisor);
    } else if constexpr ((Divisor & (Divisor - 1)) == 0) {
      return (place[Follows] * Scale + Offset) >> Constant<bits_below(Divisor)>{};
    } else {
      return floor_div(place[Follows] * Scale + Offset, Divisor);
    }
  }
};
using OwnPlace =
    Tuple<Anchor<0, 1, 0, 1>, Anchor<1, 1, 0, 1>, Anchor<2, 1, 0, 1>, Anchor<3, 1, 0, 1>>;

/// The same by a map among the launch's values.
template <int Follows, int MapOffset>
struct VariableAnchor {
  static constexpr bool kFixed = false;

  template <class Args>
  static Index at(const Args& arguments, const Coordinates& place) {
    const auto& map = arguments.template value<IndexMap, MapOffset>();
    const Index scaled =
        (Follows == kNone ? 0 : place[Follows == kNone ? 0 : Follows] * map.scale) + map.offset;
    return map.divisor == 1 ? scaled : floor_div(scaled, map.divisor);
  }
};

/// A window on another node of the group or, if `BufferIndex` is not `kNone`, on memory. With an
/// `Inlined` stage, that is computed for each read instead, and the buffer only tells its extents.
/// `Reached` adds the offsets to which the edge rules may move a read.
template <class T, int Rank, class Declared, class Reached, class Rules, int FillOffset,
          int BufferIndex, class Anchors = OwnPlace, bool Whole = false, class Inlined = void>
struct Window : Declared {
  using Element = T;
  using Reach = Reached;
  using Producer = Inlined;
  template <int Axis>
  using AnchorOf = TypeAt<Axis, Anchors>;
  static constexpr Via kVia = BufferIndex == kNone ? Via::node : Via::memory;
  static constexpr int kRank = Rank;
  static constexpr int kBuffer = BufferIndex;
  static constexpr bool kWhole = Whole;
  static constexpr bool kTakesOffsets = true;
  using Taps = void;
  static constexpr bool kInlined = !kSame<Inlined, void>;

  /// Whether the elements whose window is inside the source form a box that is cheap to find.
  static consteval bool has_interior() {
    return !Whole && rises<AnchorOf<0>>() && rises<AnchorOf<1>>() && rises<AnchorOf<2>>() &&
           rises<AnchorOf<3>>();
  }
  /// Whether the taps of neighbouring elements are narrow, and at fixed places in the same words.
  static consteval bool shares_words() {
    if constexpr (kVia == Via::memory && !kInlined && sizeof(T) < 4 && sizeof(T) == alignof(T) &&
                  has_interior()) {
      return Declared::moves(kX) && AnchorOf<kX>::kFollows == kX && AnchorOf<kX>::kDivisor == 1;
    }
    return false;
  }
  /// Whether a window across planes can be read in 16-byte words, also at the border.
  static consteval bool fills_words() {
    bool fits = kVia == Via::memory && !kInlined && !Whole && kSame<Anchors, OwnPlace> &&
                (sizeof(T) == 4 || sizeof(T) == 8) && Declared::moves(kZ) && rule(kX) != kMirror;
    for (int axis = 0; axis < kAxes; ++axis)
      fits &= rule(axis) != kWrap && Declared::low(axis) <= 0 && Declared::high(axis) >= 0;
    return fits;
  }
  /// Whether its edge rules cost much more than its taps.
  static consteval bool is_wide() {
    constexpr int kSmall = 5;
    if constexpr (kInlined) {
      if (Inlined::has_wide_window()) return true;
    }
    return !Whole && (Declared::size(kX) > kSmall || rule(kX) == kWrap || rule(kX) == kMirror ||
                      rule(kY) == kWrap || rule(kY) == kMirror);
  }
  /// Whether the windows of a stage's elements cover the source side by side. `plan::tiling_of`
  /// decides the same.
  template <int StageRank>
  static consteval bool tiles() {
    return kVia == Via::memory && !Whole && Rank == StageRank && Rank > 0 && tiles_along<0>(1) &&
           tiles_along<kZ>(1) && tiles_along<kY>(kMaxTiling) && tiles_along<kX>(kMaxTiling);
  }
  template <int Axis>
  static consteval bool tiles_along(int most) {
    using Anchored = AnchorOf<Axis>;
    if constexpr (Axis >= kAxes - Rank && Anchored::kFixed) {
      return Anchored::kFollows == Axis && Anchored::kOffset == 0 && Anchored::kDivisor == 1 &&
             Anchored::kScale <= most && Declared::low(Axis) == 0 &&
             Declared::size(Axis) == Anchored::kScale;
    }
    return Axis < kAxes - Rank;
  }
  template <class Anchored>
  static consteval bool rises() {
    if constexpr (Anchored::kFixed) return Anchored::kFollows == kNone || Anchored::kScale > 0;
    return false;
  }
  static consteval int rule(int axis) { return Rules::at(axis); }
  /// Whether an element near the border finds a node's values elsewhere than at its offsets.
  static consteval bool meets_border(int axis) {
    return kVia == Via::node && Declared::moves(axis) && rule(axis) != kWrap;
  }
  template <class Args>
  static T fill(const Args& arguments) {
    if constexpr (FillOffset == kNone) {
      return zeroed<T>();
    } else {
      return arguments.template value<T, FillOffset>();
    }
  }
};

template <class Read>
struct At : Read {
  static constexpr bool kTakesOffsets = false;
};

/// A read with taps. `Word` gives pairs of a number and 64 bits, for the window's cells in C order.
template <unsigned long Number, unsigned long Bits>
struct TapWord {
  static unsigned long of(unsigned long cell) { return cell / 64 == Number ? Bits : 0; }
};
template <class Read, class... Word>
struct Tapped : Read {
  using Taps = Tapped;
  static bool has(unsigned long cell) { return ((Word::of(cell) | ...) >> cell % 64 & 1) != 0; }
};

template <Via Kind>
struct Intrinsic : NoSpan {
  static constexpr Via kVia = Kind;
  static consteval int rule(int /*axis*/) { return kClamp; }
  static consteval bool meets_border(int /*axis*/) { return false; }
  static consteval bool shares_words() { return false; }
  static consteval bool fills_words() { return false; }
  static consteval bool is_wide() { return false; }
  template <int StageRank>
  static consteval bool tiles() {
    return false;
  }
};
using PositionRead = Intrinsic<Via::position>;
using StepRead = Intrinsic<Via::step>;
using SinkRead = Intrinsic<Via::sink>;

/// The functor of the copies that the library inserts.
struct Copy {
  auto operator()(auto source) const { return source(); }
};

template <class T, class Function, int FunctorOffset, int IdOffset, int Rank, class... Read>
struct Stage {
  static constexpr int kIdOffset = IdOffset;
  static constexpr int kRank = Rank;
  using Result = T;
  using Functor = Function;
  using Reads = Tuple<Read...>;

  /// A small functor is copied: in place, a choice between its members becomes a slow indexed load.
  template <class Args>
  static decltype(auto) functor(const Args& arguments) {
    if constexpr (sizeof(Functor) <= 32) {
      return Functor(arguments.template value<Functor, FunctorOffset>());
    } else {
      return arguments.template value<Functor, FunctorOffset>();
    }
  }
  /// An element at least this far from the border needs no edge rule for its node reads.
  static consteval int margin_before([[maybe_unused]] int axis) {
    int margin = 0;
    ((margin = Read::meets_border(axis) ? greater(margin, -Read::low(axis)) : margin), ...);
    return margin;
  }
  static consteval int margin_after([[maybe_unused]] int axis) {
    int margin = 0;
    ((margin = Read::meets_border(axis) ? greater(margin, Read::high(axis)) : margin), ...);
    return margin;
  }
  static consteval bool shares_words() { return (Read::shares_words() || ...); }
  static consteval bool fills_words() { return (Read::fills_words() || ...); }
  static consteval bool has_wide_window() { return (Read::is_wide() || ...); }
  static consteval bool mirrors([[maybe_unused]] int axis) {
    return ((Read::meets_border(axis) && Read::rule(axis) == kMirror) || ...);
  }
};

/// A node that brings a buffer into the group. `Needed` is its halo about a task.
template <class T, class Needed, int BufferIndex>
struct Load {
  using Element = T;
  using Need = Needed;
  static constexpr bool kIsLoad = true;
  static consteval bool shares_words() { return false; }
  static consteval bool fills_words() { return false; }
  static consteval bool has_wide_window() { return false; }
  static constexpr int kBuffer = BufferIndex;
};

/// A node that computes a stage at one fused step, and stores it unless `BufferIndex` is `kNone`.
/// `Source` has one entry a read: a node, or `kNone`.
template <class Computed, class Needed, int BufferIndex, int Step, int... Source>
struct Call {
  using Stage = Computed;
  using Element = typename Stage::Result;
  using Need = Needed;
  static constexpr bool kIsLoad = false;
  static constexpr int kBuffer = BufferIndex;
  static constexpr int kStep = Step;
  static consteval bool shares_words() { return Stage::shares_words(); }
  static consteval bool fills_words() { return Stage::fills_words(); }
  static consteval bool has_wide_window() { return Stage::has_wide_window(); }
  static consteval int source(int read) { return Integers<Source...>::at(read); }
};

/// An inlined stage that is stored too. Each element of the domain owns `Rows` by `Columns` of it.
template <class Computed, int BufferIndex, int Rows, int Columns>
struct Finer {
  using Stage = Computed;
  static constexpr int kBuffer = BufferIndex;
  static consteval int scale(int axis) { return axis == kX ? Columns : axis == kY ? Rows : 1; }
};

/// The end of a collective group, which takes the values of its last node. A fold or a scan
/// combines them along `Axis` with the operator at `OperatorOffset`.
template <int ResultBuffer, int AuxBuffer, int AlarmBuffer, class T, class Op = void,
          int OperatorOffset = 0, int Axis = kX, class Folding = void>
struct Collector {
  using Result = T;
  static constexpr int kResult = ResultBuffer;
  static constexpr int kAux = AuxBuffer;
  static constexpr int kAlarm = AlarmBuffer;
  static constexpr int kAxis = Axis;

  template <class Args>
  static Op op(const Args& arguments) {
    return arguments.template value<Op, OperatorOffset>();
  }
  static auto running(const auto& arguments) { return Folding::running(op(arguments)); }
  static T as_total(const auto& element) { return Folding::template as_total<T>(element); }
};

/// From one step of a rolled group to the next, the load `To` takes the values of node `From`.
template <int To, int From>
struct Carry {
  static constexpr int kTo = To;
  static constexpr int kFrom = From;
};

/// Nodes come in dependency order. Along a periodic axis, a task's halo continues on the other side
/// of the domain, so a node holds a true value at every place and `kWrap` needs no test.
template <int Rank, class Args, class Needed, class Periodic, class... Node>
struct Group {
  using Arguments = Args;
  using Halo = Needed;
  using Nodes = Tuple<Node...>;
  static constexpr int kRank = Rank;
  static constexpr int kFirstAxis = kAxes - Rank;
  static consteval bool periodic(int axis) { return Periodic::at(axis) != 0; }
};

}  // namespace headrace::kernels
