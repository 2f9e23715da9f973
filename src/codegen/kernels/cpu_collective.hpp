// Folds, scans, histograms and emits on a CPU. Each takes the header's shares of the box's frames.
#pragma once

#include "codegen/kernels/collect.hpp"
#include "codegen/kernels/cpu_rows.hpp"

namespace headrace::kernels {

template <class Group, class Collector, bool Scans>
struct CpuLines {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  HEADRACE_FLATTEN static void run(const Arguments& shared, const Box& box, Worker worker,
                                   char* /*scratch*/) {
    const Arguments arguments = shared;  // no store can alias a local copy
    const Interior interior = interior_of<Group>(arguments);
    Coordinates counts = segment_counts(arguments.header, kAxis);
    if (kAxis != kX) counts[kX] = divide_up<Index>(counts[kX], kColumns);
    const Range range = share_of(volume(counts) * frames_of(box), worker.index, worker.count);
    for (Index number = range.begin; number < range.end; ++number) {
      Point place = point_numbered<Group::kRank>(number, counts, box.first_frame);
      if (kAxis != kX) place.at[kX] *= kColumns;
      const Own segment{arguments, segment_at<Group::kRank, kAxis>(place, arguments.header)};
      if constexpr (kAxis == kX) {
        along_row(segment, interior);
      } else {
        down_columns(segment, interior);
      }
    }
  }

 private:
  using Total = typename Collector::Result;
  using Own = Segment<Group, Collector, CpuMemory, Scans>;
  static constexpr int kAxis = Collector::kAxis;
  /// Lines that advance together, so that rows are read in order.
  static constexpr int kColumns = greater<int>(1024 / sizeof(Total), 1);

  static void along_row(const Own& segment, const Interior& interior) {
    auto total = segment.total_before();
    Point point = segment.first();
    compute_row<Group, false>(segment.arguments, interior, point, segment.end(),
                              [&](Index x, const auto& value) {
                                point.at[kX] = x;
                                segment.add(total, point, value);
                              });
    segment.finish(total);
  }

  static void down_columns(const Own& first, const Interior& interior) {
    const Index begin = first.place.at[kX];
    const Index end = lesser(begin + kColumns, first.arguments.header.box.end[kX]);
    const auto column = [&](Index x) {
      Own segment = first;
      segment.place.at[kX] = x;
      return segment;
    };
    Cells<typename Own::Running, kColumns> totals;
    for (Index x = begin; x < end; ++x) totals[x - begin] = column(x).total_before();
    for (Point row = first.first(); row.at[kAxis] < first.end(); ++row.at[kAxis]) {
      compute_row<Group, true>(first.arguments, interior, row, end,
                               [&](Index x, const auto& value) {
                                 Point point = row;
                                 point.at[kX] = x;
                                 first.add(totals.cells.items[x - begin], point, value);
                               });
    }
    for (Index x = begin; x < end; ++x) column(x).finish(totals[x - begin]);
  }
};

/// Calls `visit(frame, share, walk)` for the worker's shares, of which a frame has `shares`.
/// `walk(on_value, sink)` computes the share's elements in order.
template <class Group, class Visit>
HEADRACE_FLATTEN void for_each_share(const typename Group::Arguments& shared, const Box& box,
                                     Worker worker, Index shares, const Visit& visit) {
  const typename Group::Arguments arguments = shared;
  const Coordinates& extent = arguments.header.extent;
  const Interior interior = interior_of<Group>(arguments);
  const Range own = share_of(frames_of(box) * arguments.header.shares, worker.index, worker.count);
  for (Index number = own.begin; number < own.end; ++number) {
    const Point share = share_numbered(number, arguments.header, box.first_frame);
    const Range range = share_of(volume(extent), share.at[kX], shares);
    visit(share.frame, share.at[kX], [&](const auto& on_value, const auto& sink) {
      for (Index index = range.begin; index < range.end;) {
        const Point point = point_in_frame<Group::kRank>(index, extent, share.frame);
        const Index count = lesser(range.end - index, extent[kX] - point.at[kX]);
        compute_row<Group, false>(
            arguments, interior, point, point.at[kX] + count,
            [&](Index /*x*/, const auto& value) { on_value(value); }, sink);
        index += count;
      }
    });
  }
}

template <class Group, class Collector, int Width>
struct CpuHistogram {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    const Buffer& result = arguments.buffers[Collector::kResult];
    const Index bins = result.extent[kX];
    for_each_share<Group>(
        arguments, box, worker, result.extent[kY], [&](Index frame, Index share, const auto& walk) {
          auto* counts = reinterpret_cast<unsigned*>(cell_of(result, frame, share, 0));
          __builtin_memset(counts, 0, bins * sizeof(unsigned));
          walk(
              [=](auto value) {
                if (within(static_cast<Index>(value), bins)) ++counts[static_cast<Index>(value)];
              },
              NoSink{});
        });
  }
};

template <class Group, class Collector, bool Writes>
struct CpuEmit {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    const Buffer& counts = arguments.buffers[Writes ? Collector::kAux : Collector::kResult];
    for_each_share<Group>(arguments, box, worker, counts.extent[kX],
                          [&](Index frame, Index share, const auto& walk) {
                            Index count = 0;
                            const auto add = [&](int items) { count += items; };
                            if constexpr (Writes) {
                              const ItemList<Collector, Memory> list(arguments, frame, share);
                              list.blank(0, 1);
                              if (list.own.begin == list.own.end) return;
                              walk(add, [&](int item, const auto& value) {
                                list.put(list.own.begin + count + item, value);
                              });
                            } else {
                              walk(add, NoSink{});
                              Memory::store(cell_of(counts, frame, 0, share), count);
                            }
                          });
  }
};

}  // namespace headrace::kernels
