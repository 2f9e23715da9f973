// The tile kind on a CPU: each node in turn fills its part of a frame, which stays in cache.
#pragma once

#include "codegen/kernels/cpu_rows.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// `Frame`: a tile with its halo and padding. `Slots`: each node's place in the scratch area.
template <class Group, class Tile, class Frame, class Slots>
class CpuTile {
 public:
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    for_each_task<Group::kRank>(box, even_cuts<Tile>(), worker, [&](const Box& task) {
      for_each(typename Nodes::Positions{},
               [&]<int N>(Constant<N>) { advance<N>(arguments, task, scratch); });
    });
  }

 private:
  using Nodes = typename Group::Nodes;
  /// Which borders a loop tests. Those of the outer axes are hoisted out of a row.
  enum Path { kInterior, kOuter, kAnywhere };

  static consteval Index pitch(int axis) {
    return axis == kX ? 1 : pitch(axis + 1) * Frame::at(axis + 1);
  }

  /// The cell of the frame that holds an index of the task or its halo.
  static Index cell_of(const Coordinates& corner, const Coordinates& index) {
    Index cell = 0;
    for_axes<Group::kRank>([&](auto axis) {
      cell += (index[axis] - corner[axis] - Group::Halo::low(axis)) * pitch(axis);
    });
    return cell;
  }

  static Point place_of(Point point, const Coordinates& extent) {
    for_axes<Group::kRank>([&](auto axis) {
      if (Group::periodic(axis)) point.at[axis] = wrapped(point.at[axis], extent[axis]);
    });
    return point;
  }

  template <int N>
  static void advance(const Arguments& arguments, const Box& task, char* scratch) {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    Box region = task;
    for_axes<Group::kRank>([&](auto axis) {
      const auto held = held_range<Index, Group, axis, typename Node::Need>(arguments.header, task);
      region.begin[axis] = held.first;
      region.end[axis] = held.last + 1;
    });
    T* own = reinterpret_cast<T*>(scratch + Slots::at(N));
    if constexpr (Node::kIsLoad) {
      copy<T, true>(arguments.buffers[Node::kBuffer], region, task.begin, own);
    } else {
      [&]<int... R>(Integers<R...>) {
        const Array<const char*, sizeof...(R) + 1> sources{
            {scratch + Slots::at(Node::source(R))..., nullptr}};
        compute<typename Node::Stage>(arguments, region, task.begin, Node::kStep, sources, own);
      }
      (typename Node::Stage::Reads::Positions{});
      if constexpr (Node::kBuffer != kNone) {
        copy<T, false>(arguments.buffers[Node::kBuffer], task, task.begin, own);
      }
    }
  }

  template <class T, bool IntoFrame>
  [[gnu::noinline]] static void copy(const Buffer& buffer, const Box& region,
                                     const Coordinates& corner, T* frame) {
    const auto transfer = [](T* cell, char* address, Index count) {
      if constexpr (IntoFrame) {
        __builtin_memcpy(cell, address, count * sizeof(T));
      } else {
        __builtin_memcpy(address, cell, count * sizeof(T));
      }
    };
    for_each_row(region, [&](Point index) {
      while (index.at[kX] < region.end[kX]) {
        const Point place = place_of(index, buffer.extent);
        T* cell = frame + cell_of(corner, index.at);
        char* address = address_of<Group, T, false, IntoFrame>(buffer, place);
        const Index count = lesser(region.end[kX] - index.at[kX], buffer.extent[kX] - place.at[kX]);
        if (buffer.stride[kX] == sizeof(T)) {
          transfer(cell, address, count);
        } else {
          for (Index i = 0; i < count; ++i) transfer(cell + i, address + i * buffer.stride[kX], 1);
        }
        index.at[kX] += count;
      }
    });
  }

  /// One copy of this serves every fused step of a stage.
  template <class Stage, class Sources>
  [[gnu::noinline, gnu::flatten]] static void compute(const Arguments& shared, const Box& region,
                                                      const Coordinates& corner, int step,
                                                      const Sources sources,
                                                      typename Stage::Result* own) {
    const Arguments arguments = shared;  // no store can alias a local copy
    const Coordinates& extent = arguments.header.extent;
    const Index end = region.end[kX];
    for_each_row(region, [&](Point index) {
      while (index.at[kX] < end) {
        const Point first = place_of(index, extent);
        const Index cell = cell_of(corner, index.at);
        const auto run = [&]<int Tested>(Constant<Tested>, Index count) {
          HEADRACE_VECTORISE
          for (Index i = 0; i < count; ++i) {
            Point point = first;
            point.at[kX] += i;
            own[cell + i] = element<Stage, Tested>(arguments, point, step, sources, cell + i);
          }
          index.at[kX] += count;
        };
        const Index clear = extent[kX] - Stage::margin_after(kX) - first.at[kX];
        if (first.at[kX] < Stage::margin_before(kX) || clear <= 0) {
          run(Constant<kAnywhere>{}, 1);
        } else if (near_outer_border<Stage>(first, extent)) {
          run(Constant<kOuter>{}, lesser(clear, end - index.at[kX]));
        } else {
          run(Constant<kInterior>{}, lesser(clear, end - index.at[kX]));
        }
      }
    });
  }

  template <class Stage>
  static bool near_outer_border(const Point& point, const Coordinates& extent) {
    bool near = false;
    for_axes<Group::kRank>([&](auto axis) {
      if (axis == kX || Stage::margin_before(axis) + Stage::margin_after(axis) == 0) return;
      near |= point.at[axis] < Stage::margin_before(axis) ||
              point.at[axis] + Stage::margin_after(axis) >= extent[axis];
    });
    return near;
  }

  template <class Stage, int Tested, class Sources>
  static typename Stage::Result element(const Arguments& arguments, const Point& point, int step,
                                        const Sources& sources, Index cell) {
    return evaluate<Stage, CpuMemory, Known::nothing>(
        site_at<Group>(arguments, point, step), [&]<int R>(Constant<R>) {
          return [&](const Offsets& offsets) {
            using Read = TypeAt<R, typename Stage::Reads>;
            Index target = cell;
            bool outside = false;
            for_axes<Group::kRank>([&](auto axis) {
              int offset = offsets[axis];
              if constexpr (Tested == kAnywhere || (Tested == kOuter && axis != kX)) {
                offset = moved_offset<Read, axis>(point.at[axis], offset,
                                                  arguments.header.extent[axis], outside);
              }
              target += pitch(axis) * offset;
            });
            const auto value = reinterpret_cast<const typename Read::Element*>(sources[R])[target];
            return outside ? Read::fill(arguments) : value;
          };
        });
  }
};

}  // namespace headrace::kernels
