// The direct kind on a CPU: one vectorised loop a row through every node.
#pragma once

#include "codegen/kernels/cpu_chunks.hpp"

namespace headrace::kernels {

/// `Width` neighbours share a lane, so that each reads an enlarged source at consecutive places.
template <class Group, int TaskWidth, int Width>
struct CpuDirectBox {
  static constexpr int kChunk = chunk_length<Group>(TaskWidth / Width);

  [[gnu::noinline]] HEADRACE_FLATTEN static void run(const typename Group::Arguments& shared,
                                                     const Box& given) {
    // No store can alias a local copy.
    const typename Group::Arguments arguments = shared;
    const Box box = given;
    const Interior interior = interior_of<Group>(arguments);
    // In lanes, and from the first, which spares an overlap at the start of every row.
    const Index first = divide_up<Index>(greater(box.begin[kX], interior.begin[kX]), Width);
    const Index lanes = lesser(box.end[kX], interior.end[kX]) / Width - first;
    for_each_row<Group::kRank>(box, [&](Point point) {
      if (lanes >= kChunk && interior.holds_row<Group::kRank>(point)) {
        if (point.at[kX] < first * Width) at_border(shared, point, first * Width);
        for_each_chunk<kChunk>(0, lanes, [&](Index chunk) {
          vectorised<kChunk>(first + chunk, [&](Index lane) {
            Point start = point;
            start.at[kX] = lane * Width;
            compute_elements<Group, CpuMemory, Width, Known::inside>(arguments, start);
          });
        });
        point.at[kX] = (first + lanes) * Width;
      }
      if (point.at[kX] < box.end[kX]) at_border(shared, point, box.end[kX]);
    });
  }

 private:
  /// Cold, so that the loops over a window are not unrolled with an edge rule at every tap.
  [[gnu::noinline, gnu::cold]] HEADRACE_FLATTEN static void at_border(
      const typename Group::Arguments& arguments, Point point, Index end) {
    for (; point.at[kX] < end; ++point.at[kX])
      compute_elements<Group, CpuMemory, 1, Known::nothing>(arguments, point);
  }
};

/// An inlined stage that is computed once a task instead, into the scratch area at `Slot`, where
/// its one `Read` then finds it as memory. `Frame` holds what a task needs of it, and `Inner` are
/// the stages that it reads in the same way.
template <class Producer, class Read, int Slot, class Frame, int Width, class... Inner>
struct Staged {
  template <class Arguments>
  static void fill(Arguments& arguments, const Box& reader, char* scratch) {
    Buffer& buffer = arguments.buffers[Read::kBuffer];
    Box box = reader;
    Index stride = sizeof(typename Read::Element);
    bool empty = false;
    for_axes_down<kAxes>([&]<int Axis>(Constant<Axis>) {
      using Anchored = typename Read::template AnchorOf<Axis>;
      const Coordinates last{
          {reader.end[0] - 1, reader.end[kZ] - 1, reader.end[kY] - 1, reader.end[kX] - 1}};
      // Under a constant edge, nothing stands for a place outside.
      constexpr int kSpare = Read::rule(Axis) == kConstant ? 0 : 1;
      box.begin[Axis] = clamped<Index>(Anchored::at(arguments, reader.begin) + Read::low(Axis), 0,
                                       buffer.extent[Axis] - kSpare);
      box.end[Axis] = clamped<Index>(Anchored::at(arguments, last) + Read::high(Axis) + 1, kSpare,
                                     buffer.extent[Axis]);
      empty |= box.begin[Axis] >= box.end[Axis] || buffer.extent[Axis] == 0;
      buffer.stride[Axis] = stride;
      stride *= Frame::at(Axis);
    });
    buffer.data = scratch + Slot;
    buffer.frame_stride = 0;
    buffer.origin = box.begin;
    if (empty) return;

    (Inner::fill(arguments, box, scratch), ...);
    using Alone = Group<greater(Read::kRank, 1), Arguments, NoSpan, Integers<0, 0, 0, 0>,
                        Call<Producer, NoSpan, Read::kBuffer, 0>>;
    const Coordinates domain = arguments.header.extent;
    arguments.header.extent = buffer.extent;
    CpuDirectBox<Alone, Frame::at(kX), Width>::run(arguments, box);
    arguments.header.extent = domain;
  }
};

template <class Group, class Tile, int Width, class... Source>
struct CpuDirect {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& shared, const Box& box, Worker worker,
                  [[maybe_unused]] char* scratch) {
    Arguments arguments = shared;
    for_each_task<Group::kRank>(box, even_cuts<Tile>(), worker, [&](const Box& task) {
      (Source::fill(arguments, task, scratch), ...);
      CpuDirectBox<Group, Tile::at(kX), Width>::run(arguments, task);
    });
  }
};

}  // namespace headrace::kernels
