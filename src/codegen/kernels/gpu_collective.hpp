// Folds, scans, histograms and emits on a GPU. Each takes the header's shares of the box's frames.
#pragma once

#include "codegen/kernels/collect.hpp"
#include "codegen/kernels/gpu_run.hpp"

namespace headrace::kernels {

/// A warp takes a segment along x; a thread takes any other, beside its neighbours in x.
template <class Group, class Collector, bool Scans>
struct GpuLines {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    const Coordinates counts = segment_counts(arguments.header, kAxis);
    const Index total = volume(counts) * frames_of(box);
    const auto segment = [&](Index number) {
      const Point place = point_numbered<Group::kRank>(number, counts, box.first_frame);
      return Own<Memory>{arguments, segment_at<Group::kRank, kAxis>(place, arguments.header)};
    };
    Memory::await_earlier_launch();
    if constexpr (kAxis == kX) {
      if (lesser(arguments.header.depth, arguments.header.extent[kX]) > kShortSegment) {
        const Interior interior = interior_of<Group>(arguments);
        const Worker warp = warp_of<Threads>(worker);
        for (Index number = warp.index; number < total; number += warp.count)
          by_warp(segment(number), interior);
        return;
      }
    }
    for (Index number = Index{worker.index} * Threads + simt::thread_index(); number < total;
         number += Index{worker.count} * Threads) {
      by_thread(segment(number));
    }
  }

 private:
  using Total = typename Collector::Result;
  using Value = typename TypeAt<Group::Nodes::kSize - 1, typename Group::Nodes>::Element;
  template <class Memory>
  using Own = Segment<Group, Collector, Memory, Scans>;
  static constexpr int kAxis = Collector::kAxis;
  /// It sets the order of operations, so it depends on the types alone.
  static constexpr int kWidth = sizeof(Total) <= 16 ? 4 : 1;
  /// Loads that a lone thread has under way.
  static constexpr int kBatch = kAxis == kX || sizeof(Value) > 16 ? 1
                                : Group::Nodes::kSize <= 2        ? 16
                                                                  : 4;

  template <class Memory>
  static void by_thread(const Own<Memory>& segment) {
    auto total = segment.total_before();
    Point point = segment.first();
    HEADRACE_NO_UNROLL
    while (point.at[kAxis] < segment.end()) {
      const auto count = static_cast<int>(lesser<Index>(segment.end() - point.at[kAxis], kBatch));
      Cells<Value, kBatch> values;
      repeat<kBatch>([&](int i) {
        Point ahead = point;
        ahead.at[kAxis] += i;
        if (i == 0 || i < count)
          values[i] =
              compute_elements<Group, Memory, 1, Known::nothing>(segment.arguments, ahead)[0];
      });
      repeat<kBatch>([&](int i) {
        if (i == 0 || i < count) segment.add(total, point, values[i]);
        ++point.at[kAxis];
      });
    }
    segment.finish(total);
  }

  template <class Memory>
  static void by_warp(const Own<Memory>& segment, const Interior& interior) {
    const auto op = Collector::op(segment.arguments);
    const Index end = segment.end();
    auto before = segment.total_before();
    using Running = decltype(before);
    Point point = segment.first();
    HEADRACE_NO_UNROLL
    for (Index start = point.at[kX]; start < end; start += kWarpSize * kWidth) {
      point.at[kX] = start + lane_index() * kWidth;
      Total own = op.identity();
      Cells<Total, kWidth> running;
      compute_run<Group, Memory, kWidth, Known::nothing>(
          segment.arguments, interior, point, end, [&](int i, const Value& value) {
            own = op(own, Collector::as_total(value));
            repeat<kWidth>([&](int other) {
              if (other == i) running[other] = own;
            });
          });
      const Total through_own = warp_scan(own, op);
      if constexpr (Scans) {
        const Total earlier = from_lane<-1>(through_own);
        auto start = static_cast<Total>(before);
        if (lane_index() > 0) start = op(start, earlier);
        repeat<kWidth>([&](int i) { running[i] = op(start, running[i]); });
        store_run(segment, point, running);
      }
      before = Collector::running(segment.arguments)(
          before, static_cast<Running>(from_last_lane(through_own)));
    }
    if (lane_index() == 0) segment.finish(before);
  }

  template <class Memory>
  static void store_run(const Own<Memory>& segment, const Point& point,
                        const Cells<Total, kWidth>& totals) {
    const Index stride = segment.arguments.buffers[Collector::kResult].stride[kX];
    const Index left = segment.end() - point.at[kX];
    char* address = segment.result_at(point);
    if (left >= kWidth && stride == sizeof(Total)) return Memory::store_row(address, totals);
    repeat<kWidth>([&](int i) {
      if (i < left) Memory::store(address + i * stride, totals[i]);
    });
  }
};

/// A block counts its share in shared memory, in a copy of the bins for each lane if they fit, so
/// that no two lanes meet in a bank. More bins than fit at all are counted in the share's own row.
template <class Group, class Collector, int Width>
struct GpuHistogram {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    const Buffer& result = arguments.buffers[Collector::kResult];
    const auto bins = static_cast<int>(result.extent[kX]);
    const Header& header = arguments.header;
    const bool in_shared = bins <= kSharedBins;
    int shift = 0;
    while (shift < 5 && bins << (shift + 1) <= kSharedBins) ++shift;
    const int copies = 1 << shift;
    const int own_copy = simt::thread_index() & (copies - 1);
    auto* shared = reinterpret_cast<unsigned*>(scratch);
    Memory::await_earlier_launch();

    // Backwards: L2 holds the end of what came before, and then the start of what comes next.
    for (Index number = frames_of(box) * header.shares - 1 - worker.index; number >= 0;
         number -= worker.count) {
      const Point share = share_numbered(number, header, box.first_frame);
      auto* row = reinterpret_cast<unsigned*>(cell_of(result, share.frame, share.at[kX], 0));
      unsigned* counts = in_shared ? shared : row;
      for (int i = simt::thread_index(); i < bins * copies; i += Threads) counts[i] = 0;
      simt::barrier();
      if (in_shared && is_usual<Group>(header) && volume(header.extent) <= kMostUsualElements) {
        // Shown these powers of two, the compiler would take two instructions for a bin's place.
        const unsigned first = simt::opaque(own_copy * unsigned{sizeof(unsigned)});
        const unsigned pitch = simt::opaque(unsigned{sizeof(unsigned)} << shift);
        // One bin more takes the outliers, which spares a branch.
        count_share<Usual<Group, Memory>, Threads, true>(arguments, share, [&](unsigned bin) {
          simt::atomic_add(reinterpret_cast<unsigned*>(scratch + (first + bin * pitch)), 1);
        });
      } else {
        count_share<Memory, Threads, false>(arguments, share, [&](unsigned bin) {
          if (static_cast<int>(bin) < bins) simt::atomic_add(counts + own_copy + (bin << shift), 1);
        });
      }
      for (Index idle = share.at[kX] + header.depth; idle < result.extent[kY];
           idle += header.depth) {
        auto* zeros = reinterpret_cast<unsigned*>(cell_of(result, share.frame, idle, 0));
        for (int bin = simt::thread_index(); bin < bins; bin += Threads)
          simt::store(zeros + bin, 0U);
      }
      simt::barrier();
      if (!in_shared) continue;
      for (int bin = simt::thread_index(); bin < bins; bin += Threads) {
        unsigned total = 0;
        for (int copy = 0; copy < copies; ++copy) total += shared[bin * copies + (copy ^ own_copy)];
        simt::store(row + bin, total);
      }
      simt::barrier();
    }
  }

 private:
  /// Runs are numbered in 32 bits, unless there is only one axis.
  static constexpr Index kMostUsualElements = Group::kRank > 1 ? Index{1} << 30 : Index{1} << 62;

  /// Calls `count` with each element's bin, which is the number of bins for an outlier.
  template <class Memory, int Threads, bool IsUsual, class Count>
  static void count_share(const Arguments& arguments, const Point& share, const Count& count) {
    using Int = IndexOf<Memory>;
    const auto bins = static_cast<unsigned>(arguments.buffers[Collector::kResult].extent[kX]);
    const auto visit = [&](int /*i*/, auto value) {
      count(static_cast<unsigned>(sizeof(value) <= 4 ? lesser<unsigned>(value, bins)
                                                     : lesser<unsigned long>(value, bins)));
    };
    const Interior interior = interior_for<Group, Memory>(arguments);
    const auto columns = static_cast<Int>(arguments.header.extent[kX]);
    Coordinates runs = arguments.header.extent;
    runs[kX] = divide_up<Index>(runs[kX], Width);
    const Range range = share_of(volume(runs), share.at[kX], arguments.header.depth);
    HEADRACE_NO_UNROLL
    for (auto number = static_cast<Int>(range.begin) + simt::thread_index();
         number < static_cast<Int>(range.end); number += Threads) {
      Point point = point_in_frame<Group::kRank>(number, runs, share.frame);
      point.at[kX] = static_cast<Int>(point.at[kX]) * Width;
      if constexpr (IsUsual) {
        compute_run<Group, Memory, Width, Known::dense>(arguments, interior, point, columns, visit);
      } else {
        compute_singly<Group, Memory, Width, Known::nothing>(arguments, point, columns, visit);
      }
    }
  }
};

/// A warp takes a share, 32 elements at a time.
template <class Group, class Collector, bool Writes>
struct GpuEmit {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    const Buffer& counts = arguments.buffers[Writes ? Collector::kAux : Collector::kResult];
    const Worker warp = warp_of<Threads>(worker);
    Memory::await_earlier_launch();
    for (Index number = warp.index; number < frames_of(box) * arguments.header.shares;
         number += warp.count) {
      const Point share = share_numbered(number, arguments.header, box.first_frame);
      const Range range =
          share_of(volume(arguments.header.extent), share.at[kX], counts.extent[kX]);
      if constexpr (Writes) {
        write<Memory>(arguments, share, range);
      } else {
        Index count = 0;
        for (Index index = range.begin + lane_index(); index < range.end; index += kWarpSize) {
          count += emit<Memory>(arguments, share.frame, index, NoSink{});
        }
        count = warp_scan(count, add);
        if (lane_index() == kWarpSize - 1)
          Memory::store(cell_of(counts, share.frame, 0, share.at[kX]), count);
      }
    }
  }

 private:
  static Index add(Index a, Index b) { return a + b; }

  template <class Memory, class Sink>
  static Index emit(const Arguments& arguments, Index frame, Index index, const Sink& sink) {
    const Point point = point_in_frame<Group::kRank>(index, arguments.header.extent, frame);
    return compute_elements<Group, Memory, 1, Known::nothing>(arguments, point, sink)[0];
  }

  template <class Memory>
  static void write(const Arguments& arguments, const Point& share, Range range) {
    const ItemList<Collector, Memory> list(arguments, share.frame, share.at[kX]);
    list.blank(lane_index(), kWarpSize);
    Index next = list.own.begin;
    for (Index start = range.begin; start < range.end && next < list.own.end; start += kWarpSize) {
      const Index index = start + lane_index();
      const Index count =
          index < range.end ? emit<Memory>(arguments, share.frame, index, NoSink{}) : 0;
      const Index past = next + warp_scan(count, add);
      if (count > 0) {
        emit<Memory>(arguments, share.frame, index,
                     [&](int item, const auto& value) { list.put(past - count + item, value); });
      }
      next = from_last_lane(past);
    }
  }
};

}  // namespace headrace::kernels
