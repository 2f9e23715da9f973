// How collectives number their work. The host includes this header too, to size its launches.
#pragma once

#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// A warp is wasted on a segment this short, so a thread takes it.
inline constexpr Index kShortSegment = 16;
/// The bins that a block counts in shared memory.
inline constexpr int kSharedBins = 8192;

inline Index volume(const Coordinates& counts) {
  return counts[0] * counts[1] * counts[2] * counts[3];
}

/// The place of `number` in C order. What is left over counts frames.
template <int Rank>
Point point_numbered(Index number, const Coordinates& counts, Index first_frame) {
  Point point{};
  auto rest = static_cast<unsigned long>(number);
  for_axes_down<Rank>([&](auto axis) {
    const unsigned long next = rest / static_cast<unsigned long>(counts[axis]);
    point.at[axis] = static_cast<Index>(rest - next * counts[axis]);
    rest = next;
  });
  point.frame = first_frame + static_cast<Index>(rest);
  return point;
}

/// The same for a number within one frame, which spares a division.
template <int Rank, class Int>
Point point_in_frame(Int number, const Coordinates& counts, Index frame) {
  using Unsigned = Either<sizeof(Int) == sizeof(int), unsigned, unsigned long>;
  Point point{frame, {}};
  auto rest = static_cast<Unsigned>(number);
  for_axes_down<Rank - 1>([&](auto axis) {
    const auto count = static_cast<Unsigned>(counts[axis]);
    point.at[axis] = static_cast<Index>(rest % count);
    rest /= count;
  });
  point.at[kAxes - Rank] = static_cast<Index>(rest);
  return point;
}

struct Range {
  Index begin;
  Index end;
};

/// The `index`-th of `count` nearly equal parts of 0 to `total`.
inline Range share_of(Index total, Index index, Index count) {
  const Index size = divide_up(total, count);
  return {lesser(index * size, total), lesser((index + 1) * size, total)};
}

inline Index frames_of(const Box& box) { return box.end_frame - box.first_frame; }

/// The share of a histogram or an emit that has this number in the launch. It lies along x.
inline Point share_numbered(Index number, const Header& header, Index first_frame) {
  Point share = point_numbered<1>(number, {{1, 1, 1, header.shares}}, first_frame);
  share.at[kX] += header.first_share;
  return share;
}

/// The segments that a launch of a fold or a scan takes, along each axis.
inline Coordinates segment_counts(const Header& header, int axis) {
  const Box& box = header.box;
  Coordinates counts{{box.end[0] - box.begin[0], box.end[1] - box.begin[1],
                      box.end[2] - box.begin[2], box.end[3] - box.begin[3]}};
  counts[axis] = header.shares;
  return counts;
}

/// Turns a place among `segment_counts` into one among all the segments.
template <int Rank, int Axis>
Point segment_at(Point place, const Header& header) {
  for_axes<Rank>([&](auto axis) {
    place.at[axis] += axis == Axis ? header.first_share : header.box.begin[axis];
  });
  return place;
}

}  // namespace headrace::kernels
