// Calls a stage's functor for one element, with an accessor for each of its reads.
#pragma once

#include "codegen/kernels/edges.hpp"

namespace headrace::kernels {

using Offsets = Array<int, kAxes>;

template <class Read, int Rank, class Fetch>
class Accessor {
 public:
  HEADRACE_INLINE Accessor(const Fetch& fetch, const Coordinates& extents)
      : fetch_(fetch), extents_(&extents) {}

  template <class... Offset>
  HEADRACE_INLINE typename Read::Element operator()(Offset... given) const {
    Offsets offsets{};
    [[maybe_unused]] int axis = kAxes - Rank;
    // Clamping is free for constants, and keeps a stage that breaks its promise inside its memory.
    ((offsets[axis] = clamped(static_cast<int>(given), Read::low(axis), Read::high(axis)), ++axis),
     ...);
    return fetch_(offsets);
  }
  constexpr int low(int axis) const { return Read::low(kAxes - Rank + axis); }
  constexpr int high(int axis) const { return Read::high(kAxes - Rank + axis); }
  HEADRACE_INLINE Index extent(int axis) const { return (*extents_)[kAxes - Rank + axis]; }

 private:
  Fetch fetch_;
  const Coordinates* extents_;
};

template <int Rank>
class Position {
 public:
  HEADRACE_INLINE Position(const Coordinates& at, const Coordinates& extents)
      : at_(at), extents_(&extents) {}

  HEADRACE_INLINE Index operator[](int axis) const { return at_[kAxes - Rank + axis]; }
  HEADRACE_INLINE Index extent(int axis) const { return (*extents_)[kAxes - Rank + axis]; }

 private:
  Coordinates at_;
  const Coordinates* extents_;
};

/// Reads a window from a buffer. `Interior`: the window is inside it, and its rows are dense.
template <class Group, class Read, class Memory, bool Interior>
struct MemoryFetch {
  using T = typename Read::Element;
  const typename Group::Arguments* arguments;
  Point point;

  HEADRACE_INLINE T operator()(const Offsets& offsets) const {
    const Buffer& buffer = arguments->buffers[Read::kBuffer];
    if constexpr (Interior) {
      Index offset = offsets[kX] * static_cast<Index>(sizeof(T));
      HEADRACE_UNROLL
      for (int axis = Group::kFirstAxis; axis < kX; ++axis) {
        offset += offsets[axis] * buffer.stride[axis];
      }
      return Memory::template load<T>(address_of<Group, T, true>(buffer, point) + offset);
    } else {
      Index offset = point.frame * buffer.frame_stride;
      bool outside = false;
      HEADRACE_UNROLL
      for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) {
        const int rule = Read::rule(axis);
        const Index index = point.at[axis] + offsets[axis];
        outside |= rule == kConstant && !within(index, buffer.extent[axis]);
        offset += byte_offset(buffer, axis, apply_rule(rule, index, buffer.extent[axis]),
                              rule == kWrap || Group::periodic(axis));
      }
      return outside ? Read::fill(*arguments) : Memory::template load<T>(buffer.data + offset);
    }
  }
};

template <class Group, class Read, class Memory, bool Interior, int Number, class FromNode>
HEADRACE_INLINE auto argument_for(const typename Group::Arguments& arguments, const Point& point,
                                  int step, const FromNode& from_node) {
  if constexpr (Read::kVia == Via::position) {
    return Position<Group::kRank>(point.at, arguments.header.extent);
  } else if constexpr (Read::kVia == Via::step) {
    return arguments.header.step + step;
  } else if constexpr (Read::kVia == Via::memory) {
    using Fetch = MemoryFetch<Group, Read, Memory, Interior>;
    return Accessor<Read, Group::kRank, Fetch>({&arguments, point},
                                               arguments.buffers[Read::kBuffer].extent);
  } else {
    const auto fetch = from_node(Constant<Number>{});
    return Accessor<Read, Group::kRank, decltype(from_node(Constant<Number>{}))>(
        fetch, arguments.header.extent);
  }
}

template <class Group, class Stage, class Memory, bool Interior, class FromNode, int... Number>
HEADRACE_INLINE typename Stage::Result call_functor(
    [[maybe_unused]] const typename Group::Arguments& arguments,
    [[maybe_unused]] const Point& point, [[maybe_unused]] int step,
    [[maybe_unused]] const FromNode& from_node, Integers<Number...> /*reads*/) {
  const auto result = Stage::functor(arguments)(
      argument_for<Group, TypeAt<Number, typename Stage::Reads>, Memory, Interior, Number>(
          arguments, point, step, from_node)...);
  static_assert(kSame<decltype(result), const typename Stage::Result>,
                "a stage returns another type here than in the host program");
  return result;
}

/// `from_node(Constant<read>)` gives a function from `Offsets` to an element of that read's node.
template <class Group, class Stage, class Memory, bool Interior, class FromNode>
HEADRACE_INLINE typename Stage::Result evaluate(const typename Group::Arguments& arguments,
                                                const Point& point, int step,
                                                const FromNode& from_node) {
  return call_functor<Group, Stage, Memory, Interior>(arguments, point, step, from_node,
                                                      typename Stage::Reads::Positions{});
}

/// The fetch of a pointwise read.
template <class T>
struct OwnValue {
  T value;
  HEADRACE_INLINE T operator()(const Offsets& /*offsets*/) const { return value; }
};

/// `Count` elements of a node, in registers.
template <class T, int Count>
struct Cells {
  Array<T, Count> cells = zeroed<Array<T, Count>>();

  HEADRACE_INLINE T& operator[](int index) { return cells[index]; }
  HEADRACE_INLINE const T& operator[](int index) const { return cells[index]; }
};

template <int Count>
struct CellsOf {
  template <class Node>
  using Type = Cells<typename Node::Element, Count>;
};
template <class Group, int Count>
using NodeCells = typename Group::Nodes::template Mapped<CellsOf<Count>::template Type>;

}  // namespace headrace::kernels
