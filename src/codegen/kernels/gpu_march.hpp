// The march kind. A warp walks along the first axis with a strip 32 lanes wide. Each lane keeps the
// last few slices of every node in registers, and gets its neighbours' columns by shuffle. A slice
// is one row in 2-D; in 3-D it is a few rows of a plane, with their halo.
#pragma once

#include "codegen/kernels/march_strip.hpp"
#include "codegen/kernels/register_window.hpp"

namespace headrace::kernels {

/// What a lane keeps of a node: its last `Slices`, with the columns and rows of `Shuffled` from
/// other lanes.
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
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    constexpr unsigned kWarps = Threads / kWarpSize;
    // The shuffle tells the compiler that the whole warp takes the same branches.
    const unsigned warp = kWarps == 1 ? 0 : simt::shuffle(simt::thread_index() / kWarpSize, 0);
    Cuts cuts{{{1}, {1}, {Layout::kRows}, {1}}};
    cuts[kAlong].size = arguments.header.depth;
    cuts[kX] = strip_cut(box, arguments.header.extent[kX], kWidth, Lane::kLeft, Lane::kRight,
                         Group::periodic(kX));
    for_each_task<Group::kRank>(
        box, cuts, {worker.index * kWarps + warp, worker.count * kWarps},
        [&](const Box& task) { GpuMarch(arguments, task).template walk<Memory>(); });
  }

 private:
  using Nodes = typename Group::Nodes;
  using Halo = typename Group::Halo;
  using Lane = Strip<Group, Layout>;
  static constexpr int kAlong = Lane::kAlong;
  static constexpr bool kPlanes = Lane::kPlanes;
  static constexpr int kWidth = Layout::kWidth;
  static constexpr int kPrefetch = Layout::kPrefetch;

  template <int N>
  struct History {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    using Sides = typename TypeAt<N, typename Layout::Lines>::Sides;
    /// The node runs this far ahead of the task's own slice.
    static constexpr int kLead = Node::Need::high(kAlong);
    static constexpr int kFirstRow = kPlanes ? Node::Need::low(kY) : 0;
    static constexpr int kRows = kPlanes ? Layout::kRows + Node::Need::size(kY) - 1 : 1;
    static constexpr int kColumns = kWidth + Sides::size(kX) - 1;
    static constexpr int kSlice = kRows * kColumns;
    static constexpr int kSlices = TypeAt<N, typename Layout::Lines>::kSlices;
    static constexpr int kCells = kSlices * kSlice;
    /// Narrow elements stay packed from slice to slice, in fewer registers.
    static constexpr int kPacked = sizeof(T) < 4 ? kSlices : 1;

    Cells<T, kCells> cells;
    /// Of a load, oldest first: the slices that have arrived, then those under way.
    Array<typename Lane::template Packed<T>, Node::kIsLoad ? (kPacked + kPrefetch) * kRows : 1>
        loaded{};
    /// On the fast paths, the next slice to load or store.
    char* cursor = nullptr;

    T& at(int age, int row, int column) {
      return cells.cells
          .items[age * kSlice + row * kColumns + column - (kFirstRow * kColumns + Sides::low(kX))];
    }
  };
  template <int... N>
  static Tuple<History<N>...> histories(Integers<N...> nodes);

  GpuMarch(const Arguments& arguments, const Box& task)
      : arguments_(arguments), lane_(arguments.header, task) {}

  template <int N>
  const Buffer& buffer() const {
    return arguments_.buffers[TypeAt<N, Nodes>::kBuffer];
  }

  template <class Memory>
  void walk() {
    constexpr int kOverrun = Halo::high(kAlong) + (Group::periodic(kAlong) ? kPrefetch : 0);
    const int start = lane_.begin[kAlong] - (Halo::size(kAlong) - 1);

    const int fast_begin = greater(lane_.begin[kAlong], -Halo::low(kAlong));
    const int fast_end = lane_.rows_inside() && (Layout::kAligned || lane_.columns_inside())
                             ? lesser(lane_.end[kAlong], lane_.held[kAlong].extent - kOverrun)
                             : start;

    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      if constexpr (TypeAt<N, Nodes>::kIsLoad) {
        repeat<kPrefetch>(
            [&](int i) { request<N, Memory, Path::anywhere>(i, start + History<N>::kLead + i); });
      }
    });
    HEADRACE_NO_UNROLL
    for (int slice = start; slice < lane_.end[kAlong];) {
      if (slice < fast_begin || slice + Layout::kUnroll > fast_end) {
        advance<Memory, Path::anywhere>(slice++);
      } else {
        slice = walk_fast < Memory,
        Layout::kAligned ? Path::side : Path::interior > (slice, fast_end);
      }
    }
  }

  template <class Memory, Path Tested>
  int walk_fast(int slice, int end) {
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Own = History<N>;
      if constexpr (Own::Node::kIsLoad) {
        item_of<N>(state_).cursor =
            lane_.lane_address(buffer<N>()) +
            lane_.slice_offset(buffer<N>(),
                               lesser(slice + Own::kLead + kPrefetch, lane_.held[kAlong].last));
      } else if constexpr (Own::Node::kBuffer != kNone) {
        item_of<N>(state_).cursor =
            lane_.store_address(buffer<N>()) + lane_.slice_offset(buffer<N>(), slice + Own::kLead);
      }
    });
    HEADRACE_NO_UNROLL
    for (; slice + Layout::kUnroll <= end; slice += Layout::kUnroll) {
      // Unrolled, ageing a history renames registers instead of moving them.
      repeat<Layout::kUnroll>([&](int i) { advance<Memory, Tested>(slice + i); });
    }
    return slice;
  }

  template <class Memory, Path Tested>
  void advance(int own_slice) {
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Own = History<N>;
      auto& own = item_of<N>(state_);
      repeat<Own::kCells - Own::kSlice>([&](int i) {
        own.cells.cells.items[Own::kCells - 1 - i] =
            own.cells.cells.items[Own::kCells - Own::kSlice - 1 - i];
      });
      const int slice = own_slice + Own::kLead;
      if constexpr (Own::Node::kIsLoad) {
        receive<N, Memory, Tested>(slice);
      } else {
        if (Tested == Path::anywhere && !needed<N>(slice)) {
          // Left as they are, the cells would hold registers from one slice to the next.
          repeat<Own::kSlice>([&](int i) { own.cells[i] = zeroed<typename Own::T>(); });
          return;
        }
        compute<N, Memory, Tested>(slice);
      }
      if constexpr (Own::Sides::size(kX) > 1) exchange<N>();
      if constexpr (Own::Node::kBuffer != kNone && Tested != Path::anywhere) {
        // Past the last slice that it may read, a load repeats that one.
        if (!Own::Node::kIsLoad || slice + kPrefetch < lane_.held[kAlong].last)
          own.cursor += buffer<N>().stride[kAlong];
      }
    });
  }

  template <int N>
  bool needed(int slice) const {
    return slice >= lane_.begin[kAlong] + TypeAt<N, Nodes>::Need::low(kAlong) &&
           (Group::periodic(kAlong) || within(slice, lane_.held[kAlong].extent));
  }

  /// Starts loading a slice into `position` of a node's queue.
  template <int N, class Memory, Path Tested>
  void request(int position, int slice) {
    using Own = History<N>;
    auto& own = item_of<N>(state_);

    repeat<Own::kRows>([&](int index) {
      const int row = Own::kFirstRow + index;
      const char* address = nullptr;
      if constexpr (Tested == Path::anywhere) {
        address = lane_.lane_address(buffer<N>()) + lane_.held_offset(buffer<N>(), slice, row);
      } else {
        address = own.cursor + row * buffer<N>().stride[kY];
      }
      lane_.template load<typename Own::T, Memory, Tested>(
          buffer<N>(), address, own.loaded[(Own::kPacked + position) * Own::kRows + index]);
    });
  }

  template <int N, class Memory, Path Tested>
  void receive(int slice) {
    using Own = History<N>;
    auto& own = item_of<N>(state_);
    repeat<(Own::kPacked + kPrefetch - 1) * Own::kRows>(
        [&](int i) { own.loaded[i] = own.loaded[i + Own::kRows]; });
    repeat<Own::kPacked * Own::kRows>([&](int index) {
      const auto row = same_bits<Array<typename Own::T, kWidth>>(own.loaded[index]);
      const int age = Own::kPacked - 1 - index / Own::kRows;
      repeat<kWidth>([&](int i) { own.at(age, Own::kFirstRow + index % Own::kRows, i) = row[i]; });
    });
    request<N, Memory, Tested>(kPrefetch - 1, slice + kPrefetch);
  }

  /// Fetches the columns beside the lane's own, once a row.
  template <int N>
  void exchange() {
    using Sides = typename History<N>::Sides;
    auto& own = item_of<N>(state_);
    repeat<Layout::kRows + Sides::size(kY) - 1>([&](int index) {
      const int row = Sides::low(kY) + index;
      for_each<Sides::low(kX)>(Sequence<Sides::size(kX) - 1>{}, [&]<int Side>(Constant<Side>) {
        constexpr int kColumn = Side < 0 ? Side : kWidth + Side;
        constexpr int kLanes = Side < 0 ? -divide_up(-Side, kWidth) : kColumn / kWidth;
        own.at(0, row, kColumn) = from_lane<kLanes>(own.at(0, row, kColumn - kLanes * kWidth));
      });
    });
  }

  template <int N, class Memory, Path Tested>
  void compute(int slice) {
    using Own = History<N>;
    using Node = typename Own::Node;
    Point point{lane_.frame, {}};
    point.at[kAlong] = Tested == Path::anywhere ? lane_.template place<kAlong>(slice) : slice;
    repeat<Own::kRows>([&](int index) {
      const int row = Own::kFirstRow + index;
      if constexpr (kPlanes) {
        const int y = lane_.begin[kY] + row;
        point.at[kY] = Tested == Path::anywhere ? lane_.template place<kY>(y) : y;
      }
      Cells<typename Own::T, kWidth> results;
      repeat<kWidth>([&](int column) {
        point.at[kX] = lane_.column_place(column);
        item_of<N>(state_).at(0, row, column) = results[column] =
            evaluate<Group, typename Node::Stage, Memory, false>(
                arguments_, point, Node::kStep, [&]<int R>(Constant<R>) {
                  return this->template fetcher<N, R, Tested>(point, row, column);
                });
      });
      if constexpr (Node::kBuffer != kNone) {
        if (within(row, Layout::kRows)) store<N, Memory, Tested>(slice, row, results);
      }
    });
  }

  template <int N, int R, Path Tested>
  auto fetcher(const Point& point, int row, int column) {
    using Node = TypeAt<N, Nodes>;
    using Read = TypeAt<R, typename Node::Stage::Reads>;
    constexpr int kAge = History<Node::source(R)>::kLead - History<N>::kLead;
    constexpr bool kTestsX = Tested != Path::interior && Read::meets_border(kX);
    constexpr bool kTestsY = Tested == Path::anywhere && Read::meets_border(kY);
    constexpr bool kTestsZ = Tested == Path::anywhere && Read::meets_border(kZ);
    auto& source = item_of<Node::source(R)>(state_);
    if constexpr (Read::pointwise()) {
      return OwnValue<typename Read::Element>{source.at(kAge, row, column)};
    } else if constexpr (!kTestsX && !kTestsY && !kTestsZ) {
      return [&source, row, column](const Offsets& offsets) {
        return source.at(kAge - offsets[kAlong], kPlanes ? row + offsets[kY] : 0,
                         column + offsets[kX]);
      };
    } else {
      using Window = RegisterWindow<Read>;
      Window window;
      for_each(Sequence<Window::kSize>{}, [&]<int Cell>(Constant<Cell>) {
        window.cells[Cell] = source.at(kAge - Window::offset_of(Cell, kAlong),
                                       kPlanes ? row + Window::offset_of(Cell, kY) : 0,
                                       column + Window::offset_of(Cell, kX));
      });
      const auto fill = Read::fill(arguments_);
      const auto room = [&](int axis) {
        return Room<1>{static_cast<int>(point.at[axis]), 0, lane_.held[axis].extent};
      };
      if constexpr (kTestsX && Layout::kAligned) {
        window.template apply_border<kX>(
            Room<kWidth>{lane_.lane_place, column, lane_.held[kX].extent}, fill);
      } else if constexpr (kTestsX) {
        window.template apply_border<kX>(room(kX), fill);
      }
      if constexpr (kTestsY) window.template apply_border<kY>(room(kY), fill);
      if constexpr (kTestsZ) window.template apply_border<kZ>(room(kZ), fill);
      return window;
    }
  }

  template <int N, class Memory, Path Tested, class T>
  void store(int slice, int row, const Cells<T, kWidth>& results) {
    char* address = item_of<N>(state_).cursor;
    if constexpr (Tested == Path::anywhere) {
      if (slice < lane_.begin[kAlong] || (kPlanes && lane_.begin[kY] + row >= lane_.end[kY]))
        return;
      address = lane_.store_address(buffer<N>()) + lane_.slice_offset(buffer<N>(), slice);
    }
    if (History<N>::kLead > 0 && slice >= lane_.end[kAlong]) return;
    lane_.template store<Memory>(buffer<N>(), address + row * buffer<N>().stride[kY], results);
  }

  const Arguments& arguments_;
  Lane lane_;
  decltype(histories(typename Nodes::Positions{})) state_;
};

}  // namespace headrace::kernels
