// Where a marching lane is, and how it reaches memory.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// Which borders a path tests. Between aligned lanes those at the sides cost one select a shuffle,
/// so there the fast path tests them, and a narrow array does not fall to the slow one.
enum class Path { interior, side, anywhere };

template <class Group, class Layout>
class Strip {
 public:
  using Halo = typename Group::Halo;
  static constexpr int kAlong = Group::kFirstAxis;
  static constexpr bool kPlanes = kAlong == kZ;
  static constexpr int kWidth = Layout::kWidth;
  static constexpr bool kAligned = Layout::kAligned;
  /// The warp's outer columns, which only feed the others.
  static constexpr int kLeft = divide_up(-Halo::low(kX), kWidth) * kWidth;
  static constexpr int kRight = divide_up(Halo::high(kX), kWidth) * kWidth;

  /// The domain is made of whole patches of rows, whose borders are then as cheap as a lane's.
  static constexpr bool kWholePatches = kAligned && !Group::periodic(kY);

  static consteval bool tests_rows(Path path) { return path == Path::anywhere || kWholePatches; }

  template <class T>
  using Packed = Words<sizeof(T) * kWidth>;

  Strip(const Header& header, const Box& task) : frame(task.first_frame) {
    for_axes<Group::kRank>([&](auto axis) {
      begin[axis] = static_cast<int>(task.begin[axis]);
      end[axis] = static_cast<int>(task.end[axis]);
      held[axis] = held_range<int, Group, axis>(header, task);
    });
    constexpr bool kPeriodic = Group::periodic(kX);
    first_column_ = begin[kX] == 0 && !kPeriodic ? 0 : begin[kX] - kLeft;
    x_ = first_column_ + lane_index() * kWidth;
    if constexpr (kAligned) {
      const int past = end[kX] + kRight;
      held[kX].first = sealed(kPeriodic ? first_column_ : greater(first_column_, 0));
      held[kX].last = sealed((kPeriodic ? past : lesser(past, held[kX].extent)) - kWidth);
    }
    lane_place = place<kX>(x_);
  }

  template <int Axis>
  int place(int index) const {
    return held[Axis].template place<Group::periodic(Axis)>(index);
  }
  template <Path Tested>
  int row_place(int y) const {
    if constexpr (tests_rows(Tested)) return place<kY>(y);
    return y;
  }
  int column_place(int column) const {
    if constexpr (kAligned) return lane_place + column;
    return place<kX>(x_ + column);
  }

  /// Whether a node's value here is one of the domain's, and the task's results depend on it.
  template <class Need>
  bool needs(int slice, int row, int column) const {
    return needs_along<Need, kAlong>(slice) && needs_along<Need, kX>(x_ + column) &&
           (!kPlanes || needs_along<Need, kY>(begin[kY] + row));
  }

  /// Whether the fast path can take the rows of the task.
  bool rows_inside() const {
    const int past = begin[kY] + Layout::kRows;
    return !kPlanes || kWholePatches ||
           (begin[kY] + Halo::low(kY) >= 0 && past <= end[kY] &&
            past + Halo::high(kY) <= held[kY].extent);
  }
  /// Whether no column with a result is near the border.
  bool columns_inside() const {
    return first_column_ >= (kLeft > 0 ? 1 : 0) &&
           first_column_ + kWarpSize * kWidth <= held[kX].extent - (kRight > 0 ? 1 : 0);
  }

  /// The lane's first column, at index 0 of the other axes. A load's is clamped or wrapped.
  template <bool Loading>
  char* lane_address(const Buffer& buffer) const {
    return buffer.data + frame * buffer.frame_stride +
           byte_offset<kX, (Loading && Group::periodic(kX))>(buffer, Loading ? lane_place : x_);
  }
  /// In 2-D, `y` is ignored.
  template <class Memory, bool Wraps>
  static char* row_address(const Buffer& buffer, char* lane, int slice, int y) {
    using Strides = Either<kAligned, Narrow<Memory>, Memory>;
    // The row comes first, as it is the same for every slice.
    if constexpr (kPlanes) {
      lane = strode<Strides>(lane, held_index<kY, (Wraps && Group::periodic(kY))>(buffer, y),
                             buffer.stride[kY]);
    }
    return strode<Strides>(lane,
                           held_index<kAlong, (Wraps && Group::periodic(kAlong))>(buffer, slice),
                           buffer.stride[kAlong]);
  }

  template <class T, class Memory, Path Tested>
  void load(const Buffer& buffer, const char* lane, Packed<T>& words) const {
    if constexpr (kAligned) {
      Memory::template load_words<true>(lane, words);
    } else {
      Cells<T, kWidth> row;
      if (Tested == Path::interior && whole_lane<T>(buffer, held[kX].first, held[kX].last + 1)) {
        Memory::load_row(lane, row);
      } else {
        constexpr bool kMayWrap = Group::periodic(kX) && Tested != Path::interior;
        const char* start = lane - byte_offset<kX, kMayWrap>(buffer, lane_place);
        repeat<kWidth>([&](int i) {
          row[i] =
              Memory::template load<T>(start + byte_offset<kX, kMayWrap>(buffer, column_place(i)));
        });
      }
      words = same_bits<Packed<T>>(row.cells);
    }
  }

  template <class Memory, class T>
  void store(const Buffer& buffer, char* lane, const Cells<T, kWidth>& row) const {
    if constexpr (kAligned) {
      constexpr int kWord = widest_word(sizeof(row));
      auto words = same_bits<Words<sizeof(row), lesser(kWord, 4)>>(row.cells);
      // Packed here, the store needs no branch, which would keep slices from overlapping.
      if constexpr (sizeof(T) < 4 && kWord >= 4)
        repeat<sizeof(row) / 4>([&](int i) { simt::pin(words[i]); });
      if (owns(0)) Memory::template store<decltype(words), kWord>(lane, words);
    } else if (whole_lane<T>(buffer, begin[kX], end[kX])) {
      Memory::store_row(lane, row);
    } else {
      repeat<kWidth>([&](int i) {
        if (owns(i)) Memory::store(lane + i * buffer.stride[kX], row[i]);
      });
    }
  }

  Index frame;
  Array<int, kAxes> begin{};
  Array<int, kAxes> end{};
  Array<HeldRange<int>, kAxes> held{};
  /// Where the lane's first column lies in the domain.
  int lane_place = 0;

 private:
  template <class Need, int Axis>
  bool needs_along(int index) const {
    return index >= begin[Axis] + Need::low(Axis) && index < end[Axis] + Need::high(Axis) &&
           (Group::periodic(Axis) || within(index, held[Axis].extent));
  }
  bool owns(int column) const { return within(x_ + column - begin[kX], end[kX] - begin[kX]); }
  template <class T>
  bool whole_lane(const Buffer& buffer, int from, int to) const {
    return buffer.stride[kX] == sizeof(T) && x_ >= from && x_ + kWidth <= to;
  }

  int first_column_ = 0;  // of the warp
  int x_ = 0;             // the lane's first column
};

}  // namespace headrace::kernels
