// Calls a stage's functor for one element, with an accessor for each of its reads.
#pragma once

#include "codegen/kernels/edges.hpp"

namespace headrace::kernels {

using Offsets = Array<int, kAxes>;

template <class Read, int Rank, class Fetch>
class Accessor {
 public:
  Accessor(const Fetch& fetch, const Coordinates& extents) : fetch_(fetch), extents_(&extents) {}

  typename Read::Element operator()() const {
    return fetch_({{confined<0>(0), confined<1>(0), confined<2>(0), confined<3>(0)}});
  }
  template <class... Offset>
  typename Read::Element operator()(Offset... given) const {
    return [&]<int... Axis>(Integers<Axis...>) {
      Offsets offsets{};
      ((offsets.items[kFirst + Axis] = confined<kFirst + Axis>(static_cast<int>(given))), ...);
      return fetch_(offsets);
    }
    (Sequence<Rank>{});
  }
  constexpr int low(int axis) const {
    return pick(kFirst + axis, Read::low(0), Read::low(1), Read::low(2), Read::low(3));
  }
  constexpr int high(int axis) const {
    return pick(kFirst + axis, Read::high(0), Read::high(1), Read::high(2), Read::high(3));
  }
  Index extent(int axis) const { return (*extents_)[kAxes - Rank + axis]; }

 private:
  static constexpr int kFirst = kAxes - Rank;

  static constexpr int pick(int axis, int w, int z, int y, int x) {
    return axis == kX ? x : axis == kY ? y : axis == kZ ? z : w;
  }
  /// Free for a constant, and keeps a stage that breaks its promise inside its memory.
  template <int Axis>
  static int confined(int offset) {
    if constexpr (Read::size(Axis) == 1) return Read::low(Axis);
    return offset < Read::low(Axis)    ? Read::low(Axis)
           : offset > Read::high(Axis) ? Read::high(Axis)
                                       : offset;
  }

  Fetch fetch_;
  const Coordinates* extents_;
};

template <int Rank>
class Position {
 public:
  Position(const Coordinates& at, const Coordinates& extents) : at_(at), extents_(&extents) {}

  Index operator[](int axis) const { return at_[kAxes - Rank + axis]; }
  Index extent(int axis) const { return (*extents_)[kAxes - Rank + axis]; }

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
  const char* centre;

  T operator()(const Offsets& offsets) const {
    const Buffer& buffer = arguments->buffers[Read::kBuffer];
    if constexpr (Interior) {
      Index offset = offsets[kX] * static_cast<Index>(sizeof(T));
      for_axes<Group::kRank>([&]<int Axis>(Constant<Axis>) {
        if constexpr (Axis != kX && Read::moves(Axis))
          offset += offsets[Axis] * buffer.stride[Axis];
      });
      return Memory::template load<T>(centre + offset);
    } else {
      Index offset = point.frame * buffer.frame_stride;
      bool outside = false;
      for_axes<Group::kRank>([&]<int Axis>(Constant<Axis>) {
        constexpr int kRule = Read::rule(Axis);
        const Index index = point.at[Axis] + offsets[Axis];
        if constexpr (kRule == kConstant) outside |= !within(index, buffer.extent[Axis]);
        offset += byte_offset<Axis, (kRule == kWrap || Group::periodic(Axis))>(
            buffer, apply_rule<kRule>(index, buffer.extent[Axis]));
      });
      return outside ? Read::fill(*arguments) : Memory::template load<T>(buffer.data + offset);
    }
  }
};

template <class Group, class Read, class Memory, bool Interior, int Number, class FromNode>
auto argument_for(const typename Group::Arguments& arguments, const Point& point, int step,
                  const FromNode& from_node) {
  if constexpr (Read::kVia == Via::position) {
    return Position<Group::kRank>(point.at, arguments.header.extent);
  } else if constexpr (Read::kVia == Via::step) {
    return arguments.header.step + step;
  } else if constexpr (Read::kVia == Via::memory) {
    using Fetch = MemoryFetch<Group, Read, Memory, Interior>;
    const Buffer& buffer = arguments.buffers[Read::kBuffer];
    const char* centre = nullptr;
    if constexpr (Interior) centre = address_of<Group, typename Read::Element, true>(buffer, point);
    return Accessor<Read, Group::kRank, Fetch>({&arguments, point, centre}, buffer.extent);
  } else {
    const auto fetch = from_node(Constant<Number>{});
    return Accessor<Read, Group::kRank, decltype(from_node(Constant<Number>{}))>(
        fetch, arguments.header.extent);
  }
}

template <class Group, class Stage, class Memory, bool Interior, class FromNode, int... Number>
typename Stage::Result call_functor([[maybe_unused]] const typename Group::Arguments& arguments,
                                    [[maybe_unused]] const Point& point, [[maybe_unused]] int step,
                                    [[maybe_unused]] const FromNode& from_node,
                                    Integers<Number...> /*reads*/) {
  const typename Stage::Functor& functor = Stage::functor(arguments);
  const auto result =
      functor(argument_for<Group, TypeAt<Number, typename Stage::Reads>, Memory, Interior, Number>(
          arguments, point, step, from_node)...);
  static_assert(kSame<decltype(result), const typename Stage::Result>,
                "a stage returns another type here than in the host program");
  return result;
}

/// `from_node(Constant<read>)` gives a function from `Offsets` to an element of that read's node.
template <class Group, class Stage, class Memory, bool Interior, class FromNode>
typename Stage::Result evaluate(const typename Group::Arguments& arguments, const Point& point,
                                int step, const FromNode& from_node) {
  return call_functor<Group, Stage, Memory, Interior>(arguments, point, step, from_node,
                                                      typename Stage::Reads::Positions{});
}

/// The fetch of a pointwise read.
template <class T>
struct OwnValue {
  T value;
  T operator()(const Offsets& /*offsets*/) const { return value; }
};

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
