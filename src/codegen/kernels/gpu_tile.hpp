// The tile kind on a GPU. A block covers a task and its halo, the frame. Each thread keeps a short
// column of every node in registers; nodes read through a window go to shared memory as well.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// `Seats`: threads along each axis. `Slots`: each node's place in shared memory, or `kNone`.
template <class Group, class Tile, class Seats, int Rows, class Slots>
class GpuTile {
 public:
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  HEADRACE_INLINE static void run(const Arguments& arguments, const Box& box, Worker worker,
                                  char* scratch) {
    static_assert(Threads >= kSeats);
    for_each_task<Group::kRank>(
        box, even_cuts<Tile>(), worker, [&](const Box& task) HEADRACE_INLINE_LAMBDA {
          GpuTile tile(arguments, task, scratch, Threads == kSeats);
          // Every load is under way before the first barrier.
          for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) HEADRACE_INLINE_LAMBDA {
            if constexpr (TypeAt<N, Nodes>::kIsLoad) tile.template load<N, Memory>();
          });
          for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) HEADRACE_INLINE_LAMBDA {
            tile.template advance<N, Memory>();
          });
          simt::barrier();  // the next task writes the same scratch
        });
  }

 private:
  using Nodes = typename Group::Nodes;
  static constexpr int kSeats = Seats::at(0) * Seats::at(1) * Seats::at(2) * Seats::at(3);
  static constexpr int rows_along(int axis) { return axis == kY ? Rows : 1; }
  static constexpr int frame(int axis) { return Seats::at(axis) * rows_along(axis); }
  static constexpr int pitch(int axis) {
    return (axis < 1 ? frame(1) : 1) * (axis < 2 ? frame(2) : 1) * (axis < 3 ? frame(3) : 1);
  }

  HEADRACE_INLINE GpuTile(const Arguments& arguments, const Box& task, char* scratch,
                          bool all_seated)
      : arguments_(arguments),
        task_(task),
        scratch_(scratch),
        seated_(all_seated || simt::thread_index() < kSeats) {
    unsigned seat = seated_ ? simt::thread_index() : 0;
    HEADRACE_UNROLL
    for (int axis = kX; axis >= Group::kFirstAxis; --axis) {
      cell_[axis] = static_cast<int>(seat % Seats::at(axis)) * rows_along(axis);
      seat /= Seats::at(axis);
      index_[axis] = static_cast<int>(task.begin[axis]) + Group::Halo::low(axis) + cell_[axis];
      held_[axis] = held_range<int, Group>(arguments.header, task, axis);
    }
  }

  HEADRACE_INLINE int place(int axis, int row) const {
    return held_[axis].place(index_[axis] + (axis == kY ? row : 0));
  }

  HEADRACE_INLINE Point point(int row) const {
    Point point{task_.first_frame, {}};
    HEADRACE_UNROLL
    for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) point.at[axis] = place(axis, row);
    return point;
  }

  template <int N>
  HEADRACE_INLINE auto* slot() const {
    return reinterpret_cast<typename TypeAt<N, Nodes>::Element*>(scratch_ + Slots::at(N));
  }

  template <int N, class Memory>
  HEADRACE_INLINE void load() {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    HEADRACE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      item_of<N>(values_)[row] = Memory::template load<T>(
          address_of<Group, T, false, true>(arguments_.buffers[Node::kBuffer], point(row)));
    }
  }

  template <int N, class Memory>
  HEADRACE_INLINE void advance() {
    using Node = TypeAt<N, Nodes>;
    if constexpr (!Node::kIsLoad) {
      if (near_border<typename Node::Stage>()) {
        compute<N, Memory, true>();
      } else {
        compute<N, Memory, false>();
      }
      if constexpr (Node::kBuffer != kNone) store<N, Memory>();
    }
    if constexpr (Slots::at(N) != kNone) {
      int cell = 0;
      HEADRACE_UNROLL
      for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) cell += cell_[axis] * pitch(axis);
      HEADRACE_UNROLL
      for (int row = 0; row < Rows; ++row) {
        if (seated_) slot<N>()[cell + row * pitch(kY)] = item_of<N>(values_)[row];
      }
      simt::barrier();
    }
  }

  /// Across a thread's column an edge rule moves every row alike, which costs next to nothing, so
  /// the interior path applies it too. A mirror needs a division, and does not qualify.
  template <class Stage>
  static constexpr bool always_tested(int axis) {
    return (axis != kY || Rows == 1) && !Stage::mirrors(axis);
  }

  template <class Stage>
  HEADRACE_INLINE bool near_border() const {
    bool near = false;
    HEADRACE_UNROLL
    for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) {
      const int before = Stage::margin_before(axis);
      const int after = Stage::margin_after(axis);
      if (always_tested<Stage>(axis) || before + after == 0) continue;
      near |= index_[axis] < before || index_[axis] + rows_along(axis) + after > held_[axis].extent;
    }
    return near;
  }

  template <int N, class Memory, bool AtBorder>
  HEADRACE_INLINE void compute() {
    using Node = TypeAt<N, Nodes>;
    HEADRACE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      item_of<N>(values_)[row] = evaluate<Group, typename Node::Stage, Memory, false>(
          arguments_, point(row), Node::kStep, [&]<int R>(Constant<R>) HEADRACE_INLINE_LAMBDA {
            return [this, row](const Offsets& offsets) HEADRACE_INLINE_LAMBDA {
              return this->template fetch<Node, R, AtBorder>(row, offsets);
            };
          });
    }
  }

  template <class Node, int R, bool AtBorder>
  HEADRACE_INLINE auto fetch(int row, const Offsets& offsets) const {
    using Stage = typename Node::Stage;
    using Read = TypeAt<R, typename Stage::Reads>;
    constexpr int kSource = Node::source(R);
    const auto& own = item_of<kSource>(values_);
    if constexpr (Read::pointwise()) {
      return own[row];
    } else {
      int cell = 0;
      bool outside = false;
      bool in_column = true;
      HEADRACE_UNROLL
      for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) {
        int offset = offsets[axis];
        if (AtBorder || always_tested<Stage>(axis)) {
          offset = moved_offset<Read>(axis, place(axis, row), offset, held_[axis].extent, outside);
        }
        const int from_first = offset + (axis == kY ? row : 0);
        // Decided by the declared offset, so that it folds where that is a constant.
        const bool own_cell = axis == kY && !AtBorder && Rows > 1
                                  ? within(offsets[axis] + row, Rows)
                                  : offsets[axis] == 0;
        in_column &= own_cell;
        const int target = cell_[axis] + from_first;
        cell += (own_cell ? target : clamped(target, 0, frame(axis) - 1)) * pitch(axis);
      }
      // Tall windows are loops, whose offsets may not be constants.
      if (Read::size(kY) <= kMaxRegisterWindow && in_column) {
        auto value = own[0];
        HEADRACE_UNROLL
        for (int other = 1; other < Rows; ++other) {
          if (other == row + offsets[kY]) value = own[other];
        }
        return value;
      }
      const auto value = slot<kSource>()[cell];
      return outside ? Read::fill(arguments_) : value;
    }
  }

  template <int N, class Memory>
  HEADRACE_INLINE void store() const {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    HEADRACE_UNROLL
    for (int row = 0; row < Rows; ++row) {
      Point point{task_.first_frame, {}};
      bool in_task = seated_;
      HEADRACE_UNROLL
      for (int axis = Group::kFirstAxis; axis < kAxes; ++axis) {
        const int index = index_[axis] + (axis == kY ? row : 0);
        point.at[axis] = index;
        in_task &= index >= static_cast<int>(task_.begin[axis]) &&
                   index < static_cast<int>(task_.end[axis]);
      }
      if (in_task) {
        Memory::store(address_of<Group, T, false>(arguments_.buffers[Node::kBuffer], point),
                      item_of<N>(values_)[row]);
      }
    }
  }

  static constexpr int kMaxRegisterWindow = 5;

  const Arguments& arguments_;
  const Box& task_;
  char* scratch_;
  bool seated_;                // a block may have more threads than the frame needs
  Array<int, kAxes> cell_{};   // of the thread's first element, in the frame
  Array<int, kAxes> index_{};  // of the same, in the domain or its halo
  Array<HeldRange<int>, kAxes> held_{};
  NodeCells<Group, Rows> values_;
};

}  // namespace headrace::kernels
