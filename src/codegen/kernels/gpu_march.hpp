// The march kind. A warp walks along the first axis with a strip 32 lanes wide. Each lane keeps the
// last few slices of every node in registers, and gets its neighbours' columns by shuffle. A slice
// is one row in 2-D; in 3-D it is a few rows of a plane, with their halo.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/register_window.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// What a lane keeps of one node: `Slices` of them, and of `Shuffled` rows the columns beside its
/// own.
template <int Slices, class Shuffled>
struct Line {
  using Sides = Shuffled;
  static constexpr int kSlices = Slices;
};

/// `Aligned`: the box, the domain and every buffer's rows are made of whole, aligned lanes.
template <int Width, int Rows, int Unroll, int Prefetch, bool Aligned, class... NodeLine>
struct MarchLayout {
  using Lines = Tuple<NodeLine...>;
  static constexpr int kWidth = Width;
  static constexpr int kRows = Rows;
  static constexpr int kUnroll = Unroll;
  static constexpr int kPrefetch = Prefetch;
  static constexpr bool kAligned = Aligned;
};

template <class Group, class Layout>
class GpuMarch {
 public:
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  HEADRACE_INLINE static void run(const Arguments& arguments, const Box& box, Worker worker,
                                  char* /*scratch*/) {
    constexpr unsigned kWarps = Threads / kWarpSize;
    // The shuffle tells the compiler that the whole warp takes the same branches.
    const unsigned warp = simt::shuffle(simt::thread_index() / kWarpSize, 0);
    Cuts cuts{{{1}, {1}, {Layout::kRows}, {1}}};
    cuts[kAlong].size = arguments.header.depth;
    cuts[kX] =
        strip_cut(box, arguments.header.extent[kX], kWidth, kLeft, kRight, Group::periodic(kX));
    for_each_task<Group::kRank>(box, cuts, {worker.index * kWarps + warp, worker.count * kWarps},
                                [&](const Box& task) HEADRACE_INLINE_LAMBDA {
                                  GpuMarch(arguments, task).template walk<Memory>();
                                });
  }

 private:
  using Nodes = typename Group::Nodes;
  using Halo = typename Group::Halo;
  static constexpr int kAlong = Group::kFirstAxis;
  static constexpr bool kPlanes = kAlong == kZ;
  static constexpr int kWidth = Layout::kWidth;
  static constexpr bool kAligned = Layout::kAligned;
  static constexpr int kLeft = divide_up(-Halo::low(kX), kWidth) * kWidth;
  static constexpr int kRight = divide_up(Halo::high(kX), kWidth) * kWidth;

  /// Which borders a path tests.
  enum Path { kInterior, kSide, kAnywhere };

  template <int N>
  struct History {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    using Kept = TypeAt<N, typename Layout::Lines>;
    using Sides = typename Kept::Sides;
    /// The node runs this far ahead of the task's own slice.
    static constexpr int kLead = Node::Need::high(kAlong);
    static constexpr int kFirstRow = kPlanes ? Node::Need::low(kY) : 0;
    static constexpr int kRows = kPlanes ? Layout::kRows + Node::Need::size(kY) - 1 : 1;
    static constexpr int kColumns = kWidth + Sides::size(kX) - 1;
    static constexpr int kSlice = kRows * kColumns;
    using Row = Array<T, kWidth>;

    Cells<T, Kept::kSlices * kSlice> cells;
    /// Loads under way, still packed.
    Array<Words<sizeof(Row)>, Node::kIsLoad ? Layout::kPrefetch * kRows : 1> ahead{};

    HEADRACE_INLINE T& at(int age, int row, int column) {
      return cells[age * kSlice + (row - kFirstRow) * kColumns + column - Sides::low(kX)];
    }
  };
  template <int... N>
  static Tuple<History<N>...> histories(Integers<N...> nodes);

  HEADRACE_INLINE GpuMarch(const Arguments& arguments, const Box& task)
      : arguments_(arguments), frame_(task.first_frame) {
    HEADRACE_UNROLL
    for (int axis = kAlong; axis < kAxes; ++axis) {
      begin_[axis] = static_cast<int>(task.begin[axis]);
      end_[axis] = static_cast<int>(task.end[axis]);
      held_[axis] = held_range<int, Group>(arguments.header, task, axis);
    }
    strip_ = begin_[kX] == 0 && !Group::periodic(kX) ? 0 : begin_[kX] - kLeft;
    x_ = strip_ + simt::thread_index() % kWarpSize * kWidth;
    if constexpr (kAligned) {
      held_[kX].first = greater(strip_, Group::periodic(kX) ? strip_ : 0);
      held_[kX].last = end_[kX] + kRight - kWidth;
      if (!Group::periodic(kX)) held_[kX].last = lesser(held_[kX].last, held_[kX].extent - kWidth);
      lane_place_ = held_[kX].place(x_);
    }
  }

  template <class Memory>
  HEADRACE_INLINE void walk() {
    constexpr int kUnroll = Layout::kUnroll;
    constexpr int kOverrun = Halo::high(kAlong) + (Group::periodic(kAlong) ? Layout::kPrefetch : 0);
    const int start = begin_[kAlong] - (Halo::size(kAlong) - 1);
    const bool rows_inside = !kPlanes || inside(kY, begin_[kY], Layout::kRows);
    const bool strip_inside = strip_ >= (kLeft > 0 ? 1 : 0) && columns_inside();
    const int fast_begin = greater(begin_[kAlong], -Halo::low(kAlong));
    const int fast_end = rows_inside && (kAligned || strip_inside)
                             ? lesser(end_[kAlong], held_[kAlong].extent - kOverrun)
                             : start;

    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) HEADRACE_INLINE_LAMBDA {
      if constexpr (TypeAt<N, Nodes>::kIsLoad) {
        HEADRACE_UNROLL
        for (int i = 0; i < Layout::kPrefetch; ++i) {
          request<N, Memory, kAnywhere>(i, start + History<N>::kLead + i);
        }
      }
    });
    HEADRACE_NO_UNROLL
    for (int slice = start; slice < end_[kAlong];) {
      if (slice < fast_begin || slice + kUnroll > fast_end) {
        advance<Memory, kAnywhere>(slice++);
      } else if (strip_inside) {
        slice = walk_fast<Memory, kInterior>(slice, fast_end);
      } else if constexpr (kAligned) {
        slice = walk_fast<Memory, kSide>(slice, fast_end);
      }
    }
  }

  template <class Memory, Path Tested>
  HEADRACE_INLINE int walk_fast(int slice, int end) {
    HEADRACE_NO_UNROLL
    for (; slice + Layout::kUnroll <= end; slice += Layout::kUnroll) {
      // Unrolled, ageing a history renames registers instead of moving them.
      HEADRACE_UNROLL
      for (int i = 0; i < Layout::kUnroll; ++i) advance<Memory, Tested>(slice + i);
    }
    return slice;
  }

  /// Whether `count` indices from `first` belong to the task, with their halo in the domain.
  HEADRACE_INLINE bool inside(int axis, int first, int count) const {
    return first + Halo::low(axis) >= 0 && first + count <= end_[axis] &&
           first + count + Halo::high(axis) <= held_[axis].extent;
  }
  HEADRACE_INLINE bool columns_inside() const {
    if (kAligned && Halo::size(kX) == 1) return true;
    return strip_ + kWarpSize * kWidth <= held_[kX].extent - (kRight > 0 ? 1 : 0);
  }

  HEADRACE_INLINE int column_place(int column) const {
    return kAligned ? lane_place_ + column : held_[kX].place(x_ + column);
  }
  template <Path Tested>
  HEADRACE_INLINE Point point(int slice, int row, int column) const {
    Point point{frame_, {}};
    point.at[kAlong] = Tested == kAnywhere ? held_[kAlong].place(slice) : slice;
    if constexpr (kPlanes) {
      point.at[kY] = Tested == kAnywhere ? held_[kY].place(begin_[kY] + row) : begin_[kY] + row;
    }
    point.at[kX] = column_place(column);
    return point;
  }

  template <class Memory, Path Tested>
  HEADRACE_INLINE void advance(int own_slice) {
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) HEADRACE_INLINE_LAMBDA {
      using Own = History<N>;
      auto& own = item_of<N>(state_);
      HEADRACE_UNROLL
      for (int i = Own::Kept::kSlices * Own::kSlice - 1; i >= Own::kSlice; --i) {
        own.cells[i] = own.cells[i - Own::kSlice];
      }
      const int slice = own_slice + Own::kLead;
      if constexpr (Own::Node::kIsLoad) {
        receive<N, Memory, Tested>(slice);
        exchange<N>();
      } else if (Tested != kAnywhere || needed<N>(slice)) {
        compute<N, Memory, Tested>(slice);
        exchange<N>();
      }
    });
  }

  template <int N>
  HEADRACE_INLINE bool needed(int slice) const {
    return slice >= begin_[kAlong] + TypeAt<N, Nodes>::Need::low(kAlong) &&
           (Group::periodic(kAlong) || within(slice, held_[kAlong].extent));
  }

  /// Starts loading a slice into `position` of a node's queue.
  template <int N, class Memory, Path Tested>
  HEADRACE_INLINE void request(int position, int slice) {
    using Own = History<N>;
    using T = typename Own::T;
    const Buffer& buffer = arguments_.buffers[Own::Node::kBuffer];
    if constexpr (Tested != kAnywhere) slice = lesser(slice, held_[kAlong].last);
    HEADRACE_UNROLL
    for (int row = 0; row < Own::kRows; ++row) {
      auto& words = item_of<N>(state_).ahead[position * Own::kRows + row];
      const auto address = [&](int column) HEADRACE_INLINE_LAMBDA {
        return address_of<Group, T, kAligned, Tested != kInterior>(
            buffer, point<Tested>(slice, Own::kFirstRow + row, column));
      };
      if constexpr (kAligned) {
        Memory::load_words(address(0), words);
      } else {
        Cells<T, kWidth> loaded;
        if (Tested == kInterior && dense_lane<T>(buffer, held_[kX].first, held_[kX].last + 1)) {
          Memory::load_row(address(0), loaded);
        } else {
          HEADRACE_UNROLL
          for (int i = 0; i < kWidth; ++i) loaded[i] = Memory::template load<T>(address(i));
        }
        words = same_bits<Words<sizeof(typename Own::Row)>>(loaded.cells);
      }
    }
  }

  template <class T>
  HEADRACE_INLINE bool dense_lane(const Buffer& buffer, int begin, int end) const {
    return buffer.stride[kX] == sizeof(T) && x_ >= begin && x_ + kWidth <= end;
  }

  template <int N, class Memory, Path Tested>
  HEADRACE_INLINE void receive(int slice) {
    using Own = History<N>;
    auto& own = item_of<N>(state_);
    HEADRACE_UNROLL
    for (int row = 0; row < Own::kRows; ++row) {
      const auto loaded = same_bits<typename Own::Row>(own.ahead[row]);
      HEADRACE_UNROLL
      for (int i = 0; i < kWidth; ++i) own.at(0, Own::kFirstRow + row, i) = loaded[i];
    }
    HEADRACE_UNROLL
    for (int i = 0; i < (Layout::kPrefetch - 1) * Own::kRows; ++i) {
      own.ahead[i] = own.ahead[i + Own::kRows];
    }
    request<N, Memory, Tested>(Layout::kPrefetch - 1, slice + Layout::kPrefetch);
  }

  /// Fetches the columns beside the lane's own, once a row.
  template <int N>
  HEADRACE_INLINE void exchange() {
    using Own = History<N>;
    using Sides = typename Own::Sides;
    auto& own = item_of<N>(state_);
    HEADRACE_UNROLL
    for (int row = Sides::low(kY); row < Layout::kRows + Sides::high(kY); ++row) {
      HEADRACE_UNROLL
      for (int column = Sides::low(kX); column < kWidth + Sides::high(kX); ++column) {
        const int lanes = column < 0 ? -divide_up(-column, kWidth) : column / kWidth;
        if (lanes != 0)
          own.at(0, row, column) = from_lane(own.at(0, row, column - lanes * kWidth), lanes);
      }
    }
  }

  template <class T>
  HEADRACE_INLINE static T from_lane(const T& value, int lanes) {
    auto words = same_bits<Words<sizeof(T), lesser(widest_word(sizeof(T)), 4)>>(value);
    HEADRACE_UNROLL
    for (auto& word : words.items) {
      word = lanes < 0 ? simt::shuffle_up(word, -lanes) : simt::shuffle_down(word, lanes);
    }
    return same_bits<T>(words);
  }

  template <int N, class Memory, Path Tested>
  HEADRACE_INLINE void compute(int slice) {
    using Own = History<N>;
    using Node = typename Own::Node;
    HEADRACE_UNROLL
    for (int row = Own::kFirstRow; row < Own::kFirstRow + Own::kRows; ++row) {
      Cells<typename Own::T, kWidth> results;
      HEADRACE_UNROLL
      for (int column = 0; column < kWidth; ++column) {
        const Point here = point<Tested>(slice, row, column);
        results[column] = evaluate<Group, typename Node::Stage, Memory, false>(
            arguments_, here, Node::kStep, [&]<int R>(Constant<R>) HEADRACE_INLINE_LAMBDA {
              return this->template window<N, R, Tested>(here, row, column);
            });
        item_of<N>(state_).at(0, row, column) = results[column];
      }
      if constexpr (Node::kBuffer != kNone) {
        if (within(row, Layout::kRows)) store<N, Memory, Tested>(slice, row, results);
      }
    }
  }

  template <int N, int R, Path Tested>
  HEADRACE_INLINE auto window(const Point& here, int row, int column) {
    using Node = TypeAt<N, Nodes>;
    using Read = TypeAt<R, typename Node::Stage::Reads>;
    using Window = RegisterWindow<Read>;
    constexpr int kSource = Node::source(R);
    constexpr int kAge = History<kSource>::kLead - History<N>::kLead;
    Window window;
    HEADRACE_UNROLL
    for (int cell = 0; cell < Window::kSize; ++cell) {
      window.cells[cell] = item_of<kSource>(state_).at(
          kAge - Window::offset_of(cell, kAlong), kPlanes ? row + Window::offset_of(cell, kY) : 0,
          column + Window::offset_of(cell, kX));
    }
    const auto fill = Read::fill(arguments_);
    const auto room = [&](int axis) HEADRACE_INLINE_LAMBDA {
      return Room<1>{static_cast<int>(here.at[axis]), 0, held_[axis].extent};
    };
    if constexpr (Tested != kInterior && kAligned) {
      window.template apply_border<kX>(Room<kWidth>{lane_place_, column, held_[kX].extent}, fill);
    } else if constexpr (Tested != kInterior) {
      window.template apply_border<kX>(room(kX), fill);
    }
    if constexpr (Tested == kAnywhere) {
      window.template apply_border<kY>(room(kY), fill);
      window.template apply_border<kZ>(room(kZ), fill);
    }
    return window;
  }

  template <int N, class Memory, Path Tested, class T>
  HEADRACE_INLINE void store(int slice, int row, const Cells<T, kWidth>& results) const {
    if ((Tested == kAnywhere || History<N>::kLead > 0) &&
        (slice < begin_[kAlong] || slice >= end_[kAlong])) {
      return;
    }
    if (kPlanes && Tested == kAnywhere && begin_[kY] + row >= end_[kY]) return;
    const Buffer& buffer = arguments_.buffers[TypeAt<N, Nodes>::kBuffer];
    Point first = point<kInterior>(slice, row, 0);
    first.at[kX] = x_;
    char* address = address_of<Group, T, kAligned>(buffer, first);
    if constexpr (kAligned) {
      if (x_ >= begin_[kX] && x_ < end_[kX]) {
        Memory::template store<Array<T, kWidth>, widest_word(sizeof(results))>(address,
                                                                               results.cells);
      }
    } else if (dense_lane<T>(buffer, begin_[kX], end_[kX])) {
      Memory::store_row(address, results);
    } else {
      HEADRACE_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        if (x_ + i >= begin_[kX] && x_ + i < end_[kX]) {
          Memory::store(address + i * buffer.stride[kX], results[i]);
        }
      }
    }
  }

  const Arguments& arguments_;
  Index frame_;
  Array<int, kAxes> begin_{};
  Array<int, kAxes> end_{};
  Array<HeldRange<int>, kAxes> held_{};
  int strip_ = 0;       // the warp's first column
  int x_ = 0;           // the lane's first column
  int lane_place_ = 0;  // where an aligned lane lies in the domain
  decltype(histories(typename Nodes::Positions{})) state_;
};

}  // namespace headrace::kernels
