// The tile kind on a GPU. A block covers a task and its halo, the frame. Each thread keeps a short
// column of every node in registers; nodes read through a window go to shared memory as well.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// `Seats`: threads along each axis. `Slots`: each node's place in shared memory, or `kNone`.
/// The nodes are those of one step; odd steps use the slots `StepBytes` further on.
template <class TileExtents, class SeatCounts, int Rows, class SlotOffsets, int StepBytes,
          int Steps, class... Carried>
struct TileLayout {
  using Tile = TileExtents;
  using Seats = SeatCounts;
  using Slots = SlotOffsets;
  using Carries = Tuple<Carried...>;
  static constexpr int kRows = Rows;
  static constexpr int kStepBytes = StepBytes;
  static constexpr int kSteps = Steps;
};

template <class Group, class Layout>
class GpuTile {
 public:
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    static_assert(Threads >= kSeats);
    for_each_task<kRank, int>(
        box, even_cuts<typename Layout::Tile>(), worker, [&](const Box& task) {
          GpuTile(arguments, task, Threads == kSeats).template compute_task<Memory>(scratch);
          simt::barrier();  // the next task writes the same scratch
        });
  }

 private:
  using Nodes = typename Group::Nodes;
  using Seats = typename Layout::Seats;
  using Carries = typename Layout::Carries;
  static constexpr int kRank = Group::kRank;
  static constexpr int kRows = Layout::kRows;
  static constexpr int kSeats = Seats::at(0) * Seats::at(1) * Seats::at(2) * Seats::at(3);
  /// Taller windows are loops, whose offsets may not be constants.
  static constexpr int kMaxRegisterWindow = 5;

  /// With two, each knows its slots, and what no step changes leaves the loop.
  static constexpr int kStepsInTurn = Layout::kSteps > 1 && kRows* Nodes::kSize <= 64 ? 2 : 1;

  static consteval int rows_along(int axis) { return axis == kY ? kRows : 1; }
  static consteval int frame(int axis) { return Seats::at(axis) * rows_along(axis); }
  static consteval int pitch(int axis) {
    return axis == kX ? 1 : pitch(axis + 1) * frame(axis + 1);
  }

  GpuTile(const Arguments& arguments, const Box& task, bool all_seated)
      : arguments_(arguments), task_(task), seated_(all_seated || simt::thread_index() < kSeats) {
    unsigned seat = seated_ ? simt::thread_index() : 0;
    for_axes_down<kRank>([&](auto axis) {
      cell_[axis] = static_cast<int>(seat % Seats::at(axis)) * rows_along(axis);
      seat /= Seats::at(axis);
      first_cell_ += cell_[axis] * pitch(axis);
      index_[axis] = static_cast<int>(task.begin[axis]) + Group::Halo::low(axis) + cell_[axis];
      held_[axis] = held_range<int, Group, axis>(arguments.header, task);
      place_[axis] = held_[axis].template place<Group::periodic(axis)>(index_[axis]);
    });
  }

  template <class Memory>
  void compute_task(char* scratch) {
    load<Memory>();
    if constexpr (Layout::kSteps > 1 &&
                  requires { typename Memory::template Relay<Group, kRows, Carries>; }) {
      typename Memory::template Relay<Group, kRows, Carries> relay(arguments_.header, task_, index_,
                                                                   place_, seated_);
      int taken = 0;
      HEADRACE_NO_UNROLL
      do {
        take_steps<Memory>(scratch, taken);
        taken += Layout::kSteps;
      } while (taken < relay.steps() &&
               relay.trade(values_, [&](int row) { return place_in_halo(row); }));
      relay.finish();
    } else {
      take_steps<Memory>(scratch, 0);
    }
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Node = TypeAt<N, Nodes>;
      if constexpr (!Node::kIsLoad && Node::kBuffer != kNone) store<N, Memory>();
    });
  }

  template <class Memory>
  void take_steps(char* scratch, int first) {
#ifdef __CUDACC_RTC__
#pragma unroll kStepsInTurn
#endif
    for (int step = 0; step < Layout::kSteps; ++step) {
      step_ = first + step;
      scratch_ = scratch + step % 2 * Layout::kStepBytes;
      for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) { advance<N, Memory>(); });
      for_each(typename Carries::Positions{}, [&]<int C>(Constant<C>) {
        using Carried = TypeAt<C, Carries>;
        item_of<Carried::kTo>(values_) = item_of<Carried::kFrom>(values_);
      });
    }
  }

  /// `row_place` for a row that is known to be in the task or its halo.
  int place_in_halo(int row) const {
    return Group::periodic(kY) ? row_place(row) : index_[kY] + row;
  }
  int row_place(int row) const {
    if constexpr (kRows == 1) return place_[kY];
    return held_[kY].template place<Group::periodic(kY)>(index_[kY] + row);
  }

  template <int N>
  auto* slot() const {
    return reinterpret_cast<typename TypeAt<N, Nodes>::Element*>(scratch_ + Layout::Slots::at(N));
  }

  /// The address of the thread's column, less its offset along y.
  template <bool Wraps>
  char* column_address(const Buffer& buffer, const Array<int, kAxes>& at) const {
    char* address = buffer.data + task_.first_frame * buffer.frame_stride;
    for_axes<kRank>([&](auto axis) {
      if constexpr (axis != kY)
        address += byte_offset<axis, (Wraps && Group::periodic(axis))>(buffer, at[axis]);
    });
    return address;
  }

  /// Of each row that the thread loads.
  template <class Memory>
  Array<const char*, kRows> row_addresses(const Buffer& buffer) const {
    const char* column = column_address<true>(buffer, place_);
    Array<const char*, kRows> rows;
    if constexpr (Group::periodic(kY) || kRows == 1) {
      repeat<kRows>([&](int row) {
        rows[row] = column + byte_offset<kY, Group::periodic(kY)>(buffer, row_place(row));
      });
    } else {
      // From the first, and unsigned, a row takes two instructions instead of seven.
      const char* first = Memory::opaque(column + byte_offset<kY, false>(buffer, place_[kY]));
      repeat<kRows>([&](int row) {
        const auto below = static_cast<unsigned>(row_place(row) - place_[kY]);
        rows[row] = first + below * buffer.stride[kY];
      });
    }
    return rows;
  }

  /// Every load is under way before the first barrier.
  template <class Memory>
  void load() {
    Array<Array<const char*, kRows>, Nodes::kSize> addresses;
    auto ready = static_cast<unsigned>(arguments_.header.extent[kX]);
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Node = TypeAt<N, Nodes>;
      if constexpr (Node::kIsLoad) {
        addresses[N] = row_addresses<Memory>(arguments_.buffers[Node::kBuffer]);
        ready &= Memory::upper_half(addresses[N][0]);
      }
    });
    Memory::await_earlier_launch(ready);
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Node = TypeAt<N, Nodes>;
      if constexpr (Node::kIsLoad) {
        repeat<kRows>([&](int row) {
          item_of<N>(values_)[row] =
              Memory::template load<typename Node::Element>(addresses[N][row]);
        });
      }
    });
  }

  template <int N, class Memory>
  void store() const {
    const Buffer& buffer = arguments_.buffers[TypeAt<N, Nodes>::kBuffer];
    const auto in_task = [&](int axis, int index) {
      return index >= static_cast<int>(task_.begin[axis]) &&
             index < static_cast<int>(task_.end[axis]);
    };
    bool owner = seated_;
    for_axes<kRank>([&](auto axis) { owner &= axis == kY || in_task(axis, index_[axis]); });
    if (!owner) return;
    char* address =
        column_address<false>(buffer, index_) + byte_offset<kY, false>(buffer, index_[kY]);
    const auto task_begin = static_cast<int>(task_.begin[kY]);
    repeat<kRows>([&](int row) {
      address = Memory::opaque(address);  // or each row's is worked out anew, behind a branch
      if (within(index_[kY] - task_begin + row, static_cast<int>(task_.end[kY]) - task_begin))
        Memory::store(address, item_of<N>(values_)[row]);
      address += buffer.stride[kY];
    });
  }

  template <int N, class Memory>
  void advance() {
    using Node = TypeAt<N, Nodes>;
    if constexpr (!Node::kIsLoad) {
      if constexpr (has_edge_path<typename Node::Stage>()) {
        if (near_border<typename Node::Stage>()) {
          compute<N, Memory, true>();
        } else {
          compute<N, Memory, false>();
        }
      } else {
        compute<N, Memory, false>();
      }
    }
    if constexpr (Layout::Slots::at(N) != kNone) {
      if (seated_) {
        repeat<kRows>(
            [&](int row) { slot<N>()[first_cell_ + row * pitch(kY)] = item_of<N>(values_)[row]; });
      }
      simt::barrier();
    }
  }

  /// Across a thread's column an edge rule moves every row alike, which costs next to nothing, so
  /// the interior path applies it too. A mirror needs a division, and does not qualify.
  template <class Stage>
  static consteval bool only_at_border(int axis) {
    return (rows_along(axis) > 1 && Stage::margin_before(axis) + Stage::margin_after(axis) > 0) ||
           Stage::mirrors(axis);
  }
  template <class Stage>
  static consteval bool has_edge_path() {
    return only_at_border<Stage>(0) || only_at_border<Stage>(1) || only_at_border<Stage>(2) ||
           only_at_border<Stage>(3);
  }

  template <class Stage>
  bool near_border() const {
    bool near = false;
    for_axes<kRank>([&](auto axis) {
      if constexpr (only_at_border<Stage>(axis)) {
        near |= index_[axis] < Stage::margin_before(axis) ||
                index_[axis] + rows_along(axis) + Stage::margin_after(axis) > held_[axis].extent;
      }
    });
    return near;
  }

  /// Whether a node's value in this row is one of the domain's, and the task's results depend on
  /// it.
  template <class Need>
  bool needs(int row) const {
    bool needed = seated_;
    for_axes<kRank>([&](auto axis) {
      const int index = index_[axis] + (axis == kY ? row : 0);
      needed &= index >= task_.begin[axis] + Need::low(axis) &&
                index < task_.end[axis] + Need::high(axis) &&
                (Group::periodic(axis) || within(index, held_[axis].extent));
    });
    return needed;
  }

  template <int N, class Memory, bool AtBorder>
  void compute() {
    using Node = TypeAt<N, Nodes>;
    repeat<kRows>([&](int row) {
      const int y = row_place(row);
      const Point point{task_.first_frame, {{place_[0], place_[kZ], y, place_[kX]}}};
      item_of<N>(values_)[row] = evaluate<typename Node::Stage, Memory, Known::nothing>(
          site_at<Group>(arguments_, point, step_ + Node::kStep, needs<typename Node::Need>(row)),
          [&]<int R>(Constant<R>) {
            using Read = TypeAt<R, typename Node::Stage::Reads>;
            if constexpr (Read::pointwise()) {
              return OwnValue<typename Read::Element>{item_of<Node::source(R)>(values_)[row]};
            } else {
              return [this, row, y](const Offsets& offsets) {
                if constexpr (AtBorder && selects_rows<typename Node::Stage, Read>()) {
                  return this->template select_row<Node, R>(row, y, offsets);
                } else {
                  return this->template fetch<Node, R, AtBorder>(row, y, offsets);
                }
              };
            }
          });
    });
  }

  template <class Stage, class Read>
  static consteval bool selects_rows() {
    return kRows > 1 && Read::Reach::size(kY) <= kMaxRegisterWindow && !Group::periodic(kY) &&
           !Stage::mirrors(0) && !Stage::mirrors(kZ) && !Stage::mirrors(kY) && !Stage::mirrors(kX);
  }

  /// At the border, a short window picks among the values that the interior path reads, which the
  /// rows share. Moving each row's addresses instead would make every block wait for those threads.
  template <class Node, int R>
  auto select_row(int row, int y, Offsets offsets) const {
    using Read = TypeAt<R, typename Node::Stage::Reads>;
    const int wanted = offsets[kY];
    const auto in_domain = [&](int offset) {
      return offset < 0 ? index_[kY] >= -(row + offset)
                        : held_[kY].extent - index_[kY] > row + offset;
    };
    if constexpr (Read::rule(kY) == kConstant) {
      const auto value = fetch<Node, R, false>(row, y, offsets);
      return wanted == 0 || in_domain(wanted) ? value : Read::fill(arguments_);
    } else {
      offsets[kY] = 0;
      auto value = fetch<Node, R, false>(row, y, offsets);
      for_each<1>(Sequence<greater(-Read::low(kY), Read::high(kY))>{}, [&](auto distance) {
        offsets[kY] = wanted < 0 ? -distance : distance;
        if (wanted >= distance || wanted <= -distance) {
          const auto further = fetch<Node, R, false>(row, y, offsets);
          if (in_domain(offsets[kY])) value = further;
        }
      });
      return value;
    }
  }

  template <class Node, int R, bool AtBorder>
  auto fetch(int row, int y, const Offsets& offsets) const {
    using Stage = typename Node::Stage;
    using Read = TypeAt<R, typename Stage::Reads>;
    constexpr int kSource = Node::source(R);
    int cell = first_cell_;
    int down = row;
    bool outside = false;
    bool in_column = true;
    for_axes<kRank>([&](auto axis) {
      if constexpr (Read::moves(axis)) {
        int offset = offsets[axis];
        if constexpr (AtBorder || !only_at_border<Stage>(axis)) {
          offset = moved_offset<Read, axis>(axis == kY ? y : place_[axis], offset,
                                            held_[axis].extent, outside);
        }
        // Decided by the declared offset, so that it folds where that is a constant.
        const bool own =
            axis == kY && !AtBorder ? within(offsets[axis] + row, kRows) : offsets[axis] == 0;
        const int from = cell_[axis] + (axis == kY ? row : 0);
        if (!own) offset = clamped(from + offset, 0, frame(axis) - 1) - from;
        if (axis == kY && own) {
          down += offset;
        } else {
          cell += offset * pitch(axis);
        }
        in_column &= own;
      }
    });
    if constexpr (Read::Reach::size(kY) <= kMaxRegisterWindow) {
      if (in_column) {
        const auto& column = item_of<kSource>(values_);
        auto value = column[row];
        for_each<Read::Reach::low(kY)>(Sequence<Read::Reach::size(kY)>{}, [&](auto offset) {
          if (offsets[kY] == offset && within(row + offset, kRows)) value = column[row + offset];
        });
        return value;
      }
    }
    // Hidden, the column's place is found once for all rows and steps.
    const auto column = static_cast<int>(simt::opaque(static_cast<unsigned>(cell)));
    const auto value = (slot<kSource>() + column)[down * pitch(kY)];
    return outside ? Read::fill(arguments_) : value;
  }

  const Arguments& arguments_;
  const Box& task_;
  bool seated_;  // a block may have more threads than the frame needs
  // The thread's first element: in the frame, in the domain or its halo, and in the domain.
  Array<int, kAxes> cell_{};
  Array<int, kAxes> index_{};
  Array<int, kAxes> place_{};
  int first_cell_ = 0;
  Array<HeldRange<int>, kAxes> held_{};
  int step_ = 0;
  char* scratch_ = nullptr;
  NodeCells<Group, kRows> values_;
};

}  // namespace headrace::kernels
