// A direct group at neighbouring elements: nodes stay in registers, windows are read from memory.
#pragma once

#include "codegen/kernels/evaluate.hpp"

namespace headrace::kernels {

/// Where no window leaves its source.
struct Interior {
  Coordinates begin;
  Coordinates end;

  template <class Int>
  bool holds(int axis, Int first, int count) const {
    return first >= static_cast<Int>(begin[axis]) && first + count <= static_cast<Int>(end[axis]);
  }
  template <int Rank, class Int = Index>
  bool holds_row(const Point& point) const {
    bool inside = true;
    for_axes<Rank>([&](auto axis) {
      inside &= axis == kX || holds(axis, static_cast<Int>(point.at[axis]), 1);
    });
    return inside;
  }
};

/// Narrows `interior`, of the stage's domain, to where its reads and those of inlined stages allow.
template <class Stage, class Args>
void narrow_to_reads(const Args& arguments, Interior& interior) {
  for_each(typename Stage::Reads::Positions{}, [&]<int R>(Constant<R>) {
    using Read = TypeAt<R, typename Stage::Reads>;
    if constexpr (Read::kVia == Via::memory) {
      if constexpr (Read::has_interior()) {
        Interior source{{}, arguments.buffers[Read::kBuffer].extent};
        if constexpr (Read::kInlined) narrow_to_reads<typename Read::Producer>(arguments, source);
        for_axes<greater(Read::kRank, 1)>([&]<int Axis>(Constant<Axis>) {
          using Anchored = typename Read::template AnchorOf<Axis>;
          // The scaled index has to be at least `low`, and less than `high`.
          const Index low =
              (source.begin[Axis] - Read::low(Axis)) * Anchored::kDivisor - Anchored::kOffset;
          const Index high =
              (source.end[Axis] - Read::high(Axis)) * Anchored::kDivisor - Anchored::kOffset;
          if constexpr (Axis != kX && Read::moves(Axis)) {
            // Rows of a window are found in 32 bits.
            constexpr Index kWidest = (1 << 29) / greater(-Read::low(Axis), Read::high(Axis));
            const Index stride = arguments.buffers[Read::kBuffer].stride[Axis];
            if (stride > kWidest || stride < -kWidest) interior.end[kX] = 0;
          }
          if constexpr (Anchored::kFollows == kNone) {
            if (low > 0 || high <= 0) interior.end[kX] = 0;
          } else {
            constexpr int kOwn = Anchored::kFollows;
            interior.begin[kOwn] =
                greater(interior.begin[kOwn], -floor_div(-low, Anchored::kScale));
            interior.end[kOwn] = lesser(interior.end[kOwn], -floor_div(-high, Anchored::kScale));
          }
        });
      }
    }
  });
}

/// Empty if a buffer's rows are not dense.
template <class Group>
Interior interior_of(const typename Group::Arguments& arguments) {
  Interior interior{{}, arguments.header.extent};
  for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
    using Node = TypeAt<N, typename Group::Nodes>;
    if constexpr (!Node::kIsLoad) narrow_to_reads<typename Node::Stage>(arguments, interior);
  });
  if (arguments.header.dense == 0) interior.end[kX] = 0;
  return interior;
}

/// Lets an emit count its items.
struct NoSink {
  void operator()(int /*number*/, const auto& /*item*/) const {}
};

/// Computes and stores `Width` elements along x from `first`, and returns the last node's. Off the
/// interior, `Width` is 1.
template <class Group, class Memory, int Width, Known Assumed, class Sink = NoSink>
auto compute_elements(const typename Group::Arguments& arguments, const Point& first,
                      const Sink& sink = {}) {
  NodeCells<Group, Width> values;
  for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
    using Node = TypeAt<N, typename Group::Nodes>;
    auto& own = item_of<N>(values);
    if constexpr (!Node::kIsLoad) {
      repeat<Width>([&](int i) {
        Point point = first;
        point.at[kX] += i;
        own[i] = evaluate<typename Node::Stage, Memory, Assumed>(
            Site<Group>{&arguments, &arguments.header.extent, point, Node::kStep, first.at[kX], i,
                        Width},
            [&]<int R>(Constant<R>) {
              using Read = TypeAt<R, typename Node::Stage::Reads>;
              if constexpr (Read::kVia == Via::sink) {
                return sink;
              } else {
                return OwnValue<typename Read::Element>{item_of<Node::source(R)>(values)[i]};
              }
            });
      });
    }
    if constexpr (Node::kBuffer != kNone) {
      char* address =
          address_of<Group, typename Node::Element, Assumed != Known::nothing, false, Memory>(
              arguments.buffers[Node::kBuffer], first);
      if constexpr (Node::kIsLoad) {
        Memory::load_row(address, own);
      } else {
        Memory::store_row(address, own);
      }
    }
  });
  return item_of<Group::Nodes::kSize - 1>(values);
}

}  // namespace headrace::kernels
