// A direct group at neighbouring elements: nodes stay in registers, windows are read from memory.
#pragma once

#include "codegen/kernels/evaluate.hpp"

namespace headrace::kernels {

/// Where no window of a direct group leaves its buffer. Empty if a buffer's rows are not dense.
struct Interior {
  Coordinates begin;
  Coordinates end;

  bool holds(int axis, Index first, Index count) const {
    return first >= begin[axis] && first + count <= end[axis];
  }
};

template <class Group>
Interior interior_of(const typename Group::Arguments& arguments) {
  Interior interior{{}, arguments.header.extent};
  bool dense = true;
  for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
    using Node = TypeAt<N, typename Group::Nodes>;
    if constexpr (Node::kBuffer != kNone) {
      dense &= arguments.buffers[Node::kBuffer].stride[kX] == sizeof(typename Node::Element);
    }
    if constexpr (!Node::kIsLoad) {
      using Reads = typename Node::Stage::Reads;
      for_each(typename Reads::Positions{}, [&]<int R>(Constant<R>) {
        using Read = TypeAt<R, Reads>;
        if constexpr (Read::kVia == Via::memory) {
          const Buffer& buffer = arguments.buffers[Read::kBuffer];
          dense &= buffer.stride[kX] == sizeof(typename Read::Element);
          for_axes<Group::kRank>([&](auto axis) {
            interior.begin[axis] = greater<Index>(interior.begin[axis], -Read::low(axis));
            interior.end[axis] = lesser(interior.end[axis], buffer.extent[axis] - Read::high(axis));
          });
        }
      });
    }
  });
  if (!dense) interior.end[kX] = 0;
  return interior;
}

/// Computes and stores `Width` elements along x from `first`. Off the interior, `Width` is 1.
template <class Group, class Memory, int Width, bool IsInterior>
void compute_elements(const typename Group::Arguments& arguments, const Point& first) {
  NodeCells<Group, Width> values;
  for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
    using Node = TypeAt<N, typename Group::Nodes>;
    using T = typename Node::Element;
    auto& own = item_of<N>(values);
    if constexpr (!Node::kIsLoad) {
      repeat<Width>([&](int i) {
        Point point = first;
        point.at[kX] += i;
        own[i] = evaluate<Group, typename Node::Stage, Memory, IsInterior>(
            arguments, point, Node::kStep, [&]<int R>(Constant<R>) {
              const auto value = item_of<Node::source(R)>(values)[i];
              return OwnValue<typename TypeAt<R, typename Node::Stage::Reads>::Element>{value};
            });
      });
    }
    if constexpr (Node::kBuffer != kNone) {
      char* address = address_of<Group, T, IsInterior>(arguments.buffers[Node::kBuffer], first);
      if constexpr (Node::kIsLoad) {
        Memory::load_row(address, own);
      } else {
        Memory::store_row(address, own);
      }
    }
  });
}

}  // namespace headrace::kernels
