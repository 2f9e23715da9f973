// What the collectives of both devices share.
#pragma once

#include "codegen/kernels/pointwise.hpp"
#include "codegen/kernels/shares.hpp"

namespace headrace::kernels {

/// One segment of one line of a fold or a scan.
template <class Group, class Collector, class Memory, bool Scans>
struct Segment {
  using Total = typename Collector::Result;
  using Running = decltype(Collector::running(typename Group::Arguments{}).identity());
  static constexpr int kAxis = Collector::kAxis;

  const typename Group::Arguments& arguments;
  /// With the segment's number along the axis.
  Point place;

  Point first() const {
    Point point = place;
    point.at[kAxis] *= arguments.header.depth;
    return point;
  }
  Index end() const {
    return lesser((place.at[kAxis] + 1) * arguments.header.depth, arguments.header.extent[kAxis]);
  }

  Running total_before() const {
    if constexpr (Collector::kAux != kNone) {
      Point before = place;
      if (--before.at[kAxis] >= 0) {
        return static_cast<Running>(Memory::template load<Total>(
            address_of<Group, Total, false>(arguments.buffers[Collector::kAux], before)));
      }
    }
    return Collector::running(arguments).identity();
  }
  char* result_at(const Point& point) const {
    return address_of<Group, Total, false>(arguments.buffers[Collector::kResult], point);
  }
  /// Adds the element at `point`.
  void add(Running& total, const Point& point, const auto& value) const {
    total = Collector::running(arguments)(total, static_cast<Running>(Collector::as_total(value)));
    if constexpr (Scans) Memory::store(result_at(point), static_cast<Total>(total));
  }
  void finish(const Running& total) const {
    if constexpr (!Scans) Memory::store(result_at(place), static_cast<Total>(total));
  }
};

/// An element of a buffer of one or two axes.
inline char* cell_of(const Buffer& buffer, Index frame, Index row, Index column) {
  return buffer.data + frame * buffer.frame_stride + row * buffer.stride[kY] +
         column * buffer.stride[kX];
}

/// The list that one share of an emit writes to.
template <class Collector, class Memory>
class ItemList {
 public:
  using Item = typename Collector::Result;

  ItemList(const auto& arguments, Index frame, Index share)
      : items_(arguments.buffers[Collector::kResult]), frame_(frame) {
    const Buffer& ends = arguments.buffers[Collector::kAux];
    const auto end_of = [&](Index index) {
      return Memory::template load<Index>(cell_of(ends, frame, 0, index));
    };
    own = {share == 0 ? 0 : end_of(share - 1), end_of(share)};
    const Index total = end_of(ends.extent[kX] - 1);
    const Range unused =
        share_of(greater<Index>(items_.extent[kX] - total, 0), share, ends.extent[kX]);
    blank_ = {total + unused.begin, total + unused.end};
    if (share == 0 && total > items_.extent[kX]) {
      Memory::raise(reinterpret_cast<long*>(arguments.buffers[Collector::kAlarm].data), total);
    }
  }

  void put(Index index, const Item& item) const {
    if (index < items_.extent[kX]) Memory::store(cell_of(items_, frame_, 0, index), item);
  }
  /// Zeroes this share's part of the unused capacity.
  void blank(int lane, int lanes) const {
    for (Index index = blank_.begin + lane; index < blank_.end; index += lanes) {
      put(index, same_bits<Item>(Array<char, sizeof(Item)>{}));
    }
  }

  /// The indices of the share's items.
  Range own{};

 private:
  const Buffer& items_;
  Index frame_;
  Range blank_{};
};

}  // namespace headrace::kernels
