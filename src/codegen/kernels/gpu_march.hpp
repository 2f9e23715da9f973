// The march kind. A warp walks along the first axis with a strip 32 lanes wide. Each lane keeps the
// last few slices of every node in registers, and gets its neighbours' columns by shuffle. A slice
// is one row in 2-D; in 3-D it is a few rows of a plane, with their halo.
#pragma once

#include "codegen/kernels/march_strip.hpp"
#include "codegen/kernels/register_window.hpp"

namespace headrace::kernels {

/// What a lane keeps of a node: its last `Slices`, with the columns and rows of `Shuffled` from
/// other lanes. `OnlyWindow` is the read of a node that has just one with a window.
template <int Slices, class Shuffled, class OnlyWindow = void>
struct Line {
  using Extension = OnlyWindow;
  using Sides = Shuffled;
  static constexpr int kSlices = Slices;
};

/// `Aligned`: the box, the domain and every buffer's rows are made of whole, aligned lanes and
/// patches of rows, and strides fit in 32 bits.
template <int Width, int Rows, int Unroll, int Prefetch, bool Aligned, class... NodeLine>
struct MarchLayout {
  using Lines = Tuple<NodeLine...>;
  static constexpr int kWidth = Width;
  static constexpr int kRows = Rows;
  static constexpr int kUnroll = Unroll;
  static constexpr int kPrefetch = Prefetch;
  static constexpr bool kAligned = Aligned;
};

/// A narrow element in a whole register. From one turn of a loop to the next the assembler would
/// pack it with another, and move it with the integer units, which such stages keep busy.
template <class T>
struct Widened {
  using Bits = typename simt::WordOf<sizeof(T)>::Type;

  Widened() = default;
  Widened(T value) : word(same_bits<Bits>(value)) {}
  operator T() const { return same_bits<T>(static_cast<Bits>(word)); }

  unsigned word;
};

template <class Group, class Layout>
class GpuMarch {
 public:
  using Arguments = typename Group::Arguments;

  /// Every thread of a block of `Threads` calls this, with the block as `worker`.
  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    Cuts cuts{{{1}, {1}, {Layout::kRows}, {1}}};
    cuts[kAlong].size = arguments.header.depth;
    cuts[kX] = strip_cut(box, arguments.header.extent[kX], kWidth, Lane::kLeft, Lane::kRight,
                         Group::periodic(kX));
    for_each_task<Group::kRank, int>(box, cuts, warp_of<Threads>(worker), [&](const Box& task) {
      GpuMarch(arguments, task).template walk<Memory>();
    });
  }

 private:
  using Nodes = typename Group::Nodes;
  using Halo = typename Group::Halo;
  using Lane = Strip<Group, Layout>;
  static constexpr int kAlong = Lane::kAlong;
  static constexpr bool kPlanes = Lane::kPlanes;
  static constexpr int kWidth = Layout::kWidth;
  static constexpr int kPrefetch = Layout::kPrefetch;
  /// Slices beyond those under way that are asked into L2. A warp can await only a few loads
  /// singly.
  static constexpr int kCacheAhead = Layout::kAligned && !kPlanes ? 4 : 0;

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
    static constexpr int kSlices = Kept::kSlices;
    static constexpr int kCells = kSlices * kSlice;
    /// Narrow elements stay packed from slice to slice, in fewer registers.
    static constexpr int kPacked = sizeof(T) < 4 ? kSlices : 1;

    /// Elements of a load stay packed instead.
    static constexpr bool kWidened = sizeof(T) <= 2 && !Node::kIsLoad && kSlices > 1;
    using Held = Either<kWidened, Widened<T>, T>;

    Cells<Held, kCells> cells;
    /// Of a load, oldest first: the slices that have arrived, then those under way.
    Array<typename Lane::template Packed<T>, Node::kIsLoad ? (kPacked + kPrefetch) * kRows : 1>
        loaded{};
    /// The lane's first column in the node's buffer, at index 0 of the other axes.
    char* lane = nullptr;

    Held& at(int age, int row, int column) {
      return cells.cells
          .items[age * kSlice + row * kColumns + column - (kFirstRow * kColumns + Sides::low(kX))];
    }
  };
  template <int... N>
  static Tuple<History<N>...> histories(Integers<N...> nodes);

  /// A load that is read through one window alone applies that window's rule to whole rows, which
  /// spares a select an element. Loads clamp anyway; a constant replaces their words. A call does
  /// so for a constant at the ends of the march, where it is skipped anyway.
  template <int N>
  using Extension = typename History<N>::Kept::Extension;
  template <int N>
  static consteval bool extended(int axis) {
    if constexpr (kSame<Extension<N>, void>) {
      return false;
    } else {
      const int rule = Extension<N>::rule(axis);
      return !Group::periodic(axis) && Extension<N>::meets_border(axis) &&
             (TypeAt<N, Nodes>::kIsLoad ? rule != kMirror : axis == kAlong && rule == kConstant);
    }
  }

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

    auto ready =
        static_cast<unsigned>(lane_.held[kAlong].extent & lane_.held[kAlong].last & fast_end);
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      if constexpr (TypeAt<N, Nodes>::kBuffer != kNone) {
        item_of<N>(state_).lane =
            lane_.template lane_address<TypeAt<N, Nodes>::kIsLoad>(buffer<N>());
        ready &= Memory::upper_half(item_of<N>(state_).lane);
      }
    });
    Memory::await_earlier_launch(ready);
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      if constexpr (TypeAt<N, Nodes>::kIsLoad) {
        repeat<kPrefetch>(
            [&](int i) { request<N, Memory, Path::anywhere>(i, start + History<N>::kLead + i); });
        HEADRACE_NO_UNROLL
        for (int i = kPrefetch; i < kPrefetch + kCacheAhead; ++i)
          bring_to_cache<N, Memory>(start + History<N>::kLead + i);
      }
    });
    HEADRACE_NO_UNROLL
    for (int slice = start; slice < lane_.end[kAlong];) {
      if (slice < fast_begin || slice + Layout::kUnroll > fast_end) {
        advance<Memory, Path::anywhere>(slice++);
        end_turn();
      } else {
        slice = walk_fast < Memory,
        Layout::kAligned ? Path::side : Path::interior > (slice, fast_end);
      }
    }
  }

  template <class Memory, Path Tested>
  int walk_fast(int slice, int end) {
    HEADRACE_NO_UNROLL
    for (; slice + Layout::kUnroll <= end; slice += Layout::kUnroll) {
      // Unrolled, ageing a history renames registers instead of moving them.
      repeat<Layout::kUnroll>([&](int i) { advance<Memory, Tested>(slice + i); });
      end_turn();
    }
    return slice;
  }

  /// Keeps the compiler from narrowing the `Widened` cells again.
  void end_turn() {
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      if constexpr (History<N>::kWidened) {
        auto& cells = item_of<N>(state_).cells;
        repeat<History<N>::kCells>([&](int i) { cells[i].word = simt::opaque(cells[i].word); });
      }
    });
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
    });
    for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
      const int slice = own_slice + History<N>::kLead;
      if constexpr (TypeAt<N, Nodes>::kIsLoad) {
        receive<N, Memory, Tested>(slice);
        exchange<N>();
      } else if constexpr (!joins_previous<N>()) {
        if (Tested != Path::anywhere || needed<N>(slice)) {
          for_each<N>(Sequence<run_length<N>()>{}, [&]<int M>(Constant<M>) {
            compute<M, Memory, Tested>(slice);
            exchange<M>();
          });
        } else {
          // Left as they are, the cells would hold registers from one slice to the next.
          for_each<N>(Sequence<run_length<N>()>{}, [&]<int M>(Constant<M>) {
            auto blank = zeroed<typename History<M>::T>();
            if constexpr (extended<M>(kAlong)) blank = Extension<M>::fill(arguments_);
            repeat<History<M>::kSlice>([&](int i) { item_of<M>(state_).cells[i] = blank; });
          });
        }
      }
    });
  }

  /// A run of calls that are needed at the same slices shares one test.
  template <int N>
  static consteval bool joins_previous() {
    if constexpr (N == 0 || N == Nodes::kSize) {
      return false;
    } else {
      using Need = typename TypeAt<N, Nodes>::Need;
      using Previous = TypeAt<N - 1, Nodes>;
      return !Previous::kIsLoad && Previous::Need::low(kAlong) == Need::low(kAlong) &&
             Previous::Need::high(kAlong) == Need::high(kAlong);
    }
  }
  template <int N>
  static consteval int run_length() {
    if constexpr (joins_previous<N + 1>()) return 1 + run_length<N + 1>();
    return 1;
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
      const int y = lane_.begin[kY] + Own::kFirstRow + index;
      const char* address = nullptr;
      if constexpr (Tested == Path::anywhere) {
        address = lane_.template row_address<Memory, true>(buffer<N>(), own.lane,
                                                           lane_.template place<kAlong>(slice),
                                                           lane_.template place<kY>(y));
      } else {
        address = lane_.template row_address<Memory, false>(buffer<N>(), own.lane,
                                                            lesser(slice, lane_.held[kAlong].last),
                                                            lane_.template row_place<Tested>(y));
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
    if constexpr (!kSame<Extension<N>, void>) extend<N, Extension<N>, Tested>(slice);
    repeat<Own::kPacked * Own::kRows>([&](int index) {
      const auto row = same_bits<Array<typename Own::T, kWidth>>(own.loaded[index]);
      const int age = Own::kPacked - 1 - index / Own::kRows;
      repeat<kWidth>([&](int i) { own.at(age, Own::kFirstRow + index % Own::kRows, i) = row[i]; });
    });
    request<N, Memory, Tested>(kPrefetch - 1, slice + kPrefetch);
    bring_to_cache<N, Memory>(slice + kPrefetch + kCacheAhead);
  }

  template <int N, class Memory>
  void bring_to_cache(int slice) const {
    if constexpr (kCacheAhead > 0) {
      Memory::template prefetch<sizeof(typename History<N>::T) * kWidth>(
          lane_.template row_address<Memory, true>(buffer<N>(), item_of<N>(state_).lane,
                                                   lane_.template place<kAlong>(slice), 0));
    }
  }

  template <int N, class Read, Path Tested>
  void extend(int slice) {
    using Own = History<N>;
    constexpr bool kEnds =
        Tested == Path::anywhere && extended<N>(kAlong) && Read::rule(kAlong) == kConstant;
    constexpr bool kSides =
        kPlanes && Lane::tests_rows(Tested) && extended<N>(kY) && Read::rule(kY) == kConstant;
    if constexpr (kEnds || kSides) {
      Cells<typename Own::T, kWidth> fill;
      repeat<kWidth>([&](int i) { fill[i] = Read::fill(arguments_); });
      repeat<Own::kRows>([&](int index) {
        const int row = Own::kFirstRow + index;
        const bool own_row = Lane::kWholePatches && within(row, Layout::kRows);
        if ((kEnds && !within(slice, lane_.held[kAlong].extent)) ||
            (kSides && !own_row && !within(lane_.begin[kY] + row, lane_.held[kY].extent))) {
          item_of<N>(state_).loaded[(Own::kPacked - 1) * Own::kRows + index] =
              same_bits<typename Lane::template Packed<typename Own::T>>(fill.cells);
        }
      });
    }
  }

  /// Fetches the columns beside the lane's own, once a row.
  template <int N>
  void exchange() {
    using Sides = typename History<N>::Sides;
    auto& own = item_of<N>(state_);
    repeat<Sides::moves(kX) ? Layout::kRows + Sides::size(kY) - 1 : 0>([&](int index) {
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
        point.at[kY] = lane_.template row_place<Tested>(y);
      }
      Cells<typename Own::T, kWidth> results;
      repeat<kWidth>([&](int column) {
        point.at[kX] = lane_.column_place(column);
        item_of<N>(state_).at(0, row, column) = results[column] =
            evaluate<typename Node::Stage, Memory, Known::nothing>(
                site_at<Group>(arguments_, point, Node::kStep,
                               lane_.template needs<typename Node::Need>(slice, row, column)),
                [&]<int R>(Constant<R>) {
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
    constexpr bool kTestsRows = kPlanes && Lane::tests_rows(Tested) && Read::meets_border(kY) &&
                                !extended<Node::source(R)>(kY);
    constexpr bool kTestsEnds = Tested == Path::anywhere && Read::meets_border(kAlong) &&
                                !extended<Node::source(R)>(kAlong);
    auto& source = item_of<Node::source(R)>(state_);
    if constexpr (Read::pointwise()) {
      return OwnValue<typename Read::Element>{source.at(kAge, row, column)};
    } else if constexpr (!kTestsX && !kTestsRows && !kTestsEnds) {
      return [&source, row, column](const Offsets& offsets) {
        return typename Read::Element(source.at(
            kAge - offsets[kAlong], kPlanes ? row + offsets[kY] : 0, column + offsets[kX]));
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
      if constexpr (kTestsRows && Lane::kWholePatches) {
        window.template apply_border<kY>(
            Room<Layout::kRows>{lane_.begin[kY], row, lane_.held[kY].extent}, fill);
      } else if constexpr (kTestsRows) {
        window.template apply_border<kY>(room(kY), fill);
      }
      if constexpr (kTestsEnds) window.template apply_border<kAlong>(room(kAlong), fill);
      return window;
    }
  }

  template <int N, class Memory, Path Tested, class T>
  void store(int slice, int row, const Cells<T, kWidth>& results) {
    if constexpr (Tested == Path::anywhere) {
      if (slice < lane_.begin[kAlong] ||
          (kPlanes && !Layout::kAligned && lane_.begin[kY] + row >= lane_.end[kY]))
        return;
    }
    if (History<N>::kLead > 0 && slice >= lane_.end[kAlong]) return;
    lane_.template store<Memory>(
        buffer<N>(),
        lane_.template row_address<Memory, false>(buffer<N>(), item_of<N>(state_).lane, slice,
                                                  lane_.begin[kY] + row),
        results);
  }

  const Arguments& arguments_;
  Lane lane_;
  decltype(histories(typename Nodes::Positions{})) state_;
};

}  // namespace headrace::kernels
