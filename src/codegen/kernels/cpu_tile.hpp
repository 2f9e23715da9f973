// The tile kind on a CPU. A task is a stack of tiles along y. In each turn every node computes the
// rows of one tile, as far ahead as its readers need, and keeps in a ring those still to be read.
#pragma once

#include "codegen/kernels/cpu_pass.hpp"

namespace headrace::kernels {

/// `Frame`: a tile with its halo and padding. For each node, `Slots` has the place of its ring in
/// the scratch area, and `Rings` the rows in it: 0 if the node is folded into its only reader.
template <class Group, class Tile, class Frame, class Slots, class Rings>
class CpuTile {
 public:
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* scratch) {
    Cuts cuts = even_cuts<Tile>();
    cuts[kY].size *= greater<Index>(arguments.header.depth, 1);
    constexpr int kWarmUp = divide_up(Group::Halo::size(kY) - 1, kRows) * kRows;
    for_each_task<Group::kRank>(box, cuts, worker, [&](const Box& task) {
      for (Index y = task.begin[kY] - kWarmUp; y < task.end[kY]; y += kRows) {
        const Turn turn{arguments, task, scratch, y};
        for_each(typename Nodes::Positions{}, [&]<int N>(Constant<N>) {
          if constexpr (Rings::at(N) > 0) advance<N>(turn);
        });
      }
    });
    finish_streams();
  }

 private:
  using Nodes = typename Group::Nodes;
  static constexpr int kRows = Tile::at(kY);
  static constexpr int kChunk = chunk_length<Group>(Tile::at(kX));

  struct Turn {
    const Arguments& arguments;
    const Box& task;
    char* scratch;
    /// The first row of the tile.
    Index y;
  };

  template <int N>
  static void advance(const Turn& turn) {
    using Node = TypeAt<N, Nodes>;
    using T = typename Node::Element;
    Box region = turn.task;
    for_axes<Group::kRank>([&](auto axis) {
      const auto held =
          held_range<Index, Group, axis, typename Node::Need>(turn.arguments.header, turn.task);
      region.begin[axis] = held.first;
      region.end[axis] = held.last + 1;
    });
    const Index first_row = turn.y + Node::Need::high(kY);
    if (!keep_rows(region, first_row)) return;
    const Index corner = turn.task.begin[kX];
    if constexpr (Node::kIsLoad) {
      copy<T, true>(turn.arguments.buffers[Node::kBuffer], region, corner,
                    ring_of<N>(turn, region));
    } else {
      run_pass<Group, Frame, kChunk>(turn.arguments, region, corner, stage_feed<N>(turn, region),
                                     ring_of<N>(turn, region), prefetch_for<N>(turn));
      if constexpr (Node::kBuffer != kNone) {
        Box stored = turn.task;
        if (keep_rows(stored, first_row))
          copy<T, false>(turn.arguments.buffers[Node::kBuffer], stored, corner,
                         ring_of<N>(turn, stored));
      }
    }
  }

  /// Cuts a box down to one turn's rows. Returns whether any is left.
  static bool keep_rows(Box& box, Index first) {
    box.begin[kY] = greater(box.begin[kY], first);
    box.end[kY] = lesser(box.end[kY], first + kRows);
    return box.begin[kY] < box.end[kY];
  }

  /// Node N's ring for a pass over `region` that looks up by `low` rows.
  template <int N>
  static Ring ring_of(const Turn& turn, const Box& region, int low = 0) {
    const auto in_frame = [&]<int Axis>(Constant<Axis>) {
      if (Axis < Group::kFirstAxis) return Index{0};
      return region.begin[Axis] - turn.task.begin[Axis] - Group::Halo::low(Axis);
    };
    const Index cell = in_frame(Constant<0>{}) * ring_pitch<Frame>(0) +
                       in_frame(Constant<kZ>{}) * ring_pitch<Frame>(kZ);
    const auto row = static_cast<unsigned long>(in_frame(Constant<kY>{}) + low);
    return {turn.scratch + Slots::at(N) + cell * sizeof(typename TypeAt<N, Nodes>::Element),
            Rings::at(N), static_cast<int>(row % Rings::at(N))};
  }

  template <int N>
  static auto stage_feed(const Turn& turn, const Box& region) {
    using Node = TypeAt<N, Nodes>;
    return [&]<int... R>(Integers<R...>) {
      return StageFeed<Group, typename Node::Stage, decltype(feed<Node, R>(turn, region))...>{
          Node::kStep, {{{feed<Node, R>(turn, region)}...}}};
    }
    (typename Node::Stage::Reads::Positions{});
  }

  template <class Node, int R>
  static auto feed(const Turn& turn, const Box& region) {
    using Read = TypeAt<R, typename Node::Stage::Reads>;
    if constexpr (Read::kVia != Via::node) {
      return NoFeed{};
    } else if constexpr (Rings::at(Node::source(R)) == 0) {
      return stage_feed<Node::source(R)>(turn, region);
    } else {
      return RingFeed<Read, Frame>{ring_of<Node::source(R)>(turn, region, Read::Reach::low(kY))};
    }
  }

  /// The passes take turns with the loads, and share out the rows that each copies next.
  struct Errand {
    int load = kNone;
    int part = 0;
    int parts = 0;
  };
  template <int... Each>
  static consteval Errand errand_of(int node, Integers<Each...> /*nodes*/) {
    const int loads = (0 + ... + int{TypeAt<Each, Nodes>::kIsLoad});
    if (loads == 0) return {};
    const int passes = (0 + ... + int{Rings::at(Each) > 0}) - loads;
    const int pass = (0 + ... + int{Each < node && Rings::at(Each) > 0}) - loads;
    return {pass % loads, pass / loads, divide_up(passes - pass % loads, loads)};
  }

  template <int N>
  static Prefetch prefetch_for(const Turn& turn) {
    constexpr Errand kErrand = errand_of(N, typename Nodes::Positions{});
    if constexpr (kErrand.load == kNone) {
      return {turn.scratch, 0, 0, 0};
    } else {
      using Load = TypeAt<kErrand.load, Nodes>;
      const Buffer& buffer = turn.arguments.buffers[Load::kBuffer];
      Point first{turn.task.first_frame, turn.task.begin};
      first.at[kY] = turn.y + Load::Need::high(kY) + kRows;
      first.at[kZ] += Load::Need::low(kZ);
      first.at[kX] += Load::Need::low(kX) +
                      kErrand.part * (Tile::at(kX) + Load::Need::size(kX)) / kErrand.parts;
      using T = typename Load::Element;
      return {address_of<Group, T, true>(buffer, first),
              divide_up<Index>(kChunk * sizeof(T), kErrand.parts), buffer.stride[kY],
              buffer.stride[kZ]};
    }
  }

  template <class T, bool IntoRing>
  [[gnu::noinline]] static void copy(const Buffer& buffer, const Box& region, Index corner,
                                     const Ring& ring) {
    constexpr Index kSize = sizeof(T);
    const bool streams = !IntoRing && outgrows_caches(buffer, kSize);
    for_each_pass_row<Group, Frame>(
        region, buffer.extent, [&](const PassRow& row, Index /*plane*/) {
          char* cell =
              ring.cells + kSize * (row.cell + ring.slot(row.number) * ring_pitch<Frame>(kY) +
                                    region.begin[kX] - corner);
          Point place = row.place;
          for (Index left = region.end[kX] - region.begin[kX]; left > 0; place.at[kX] = 0) {
            char* address = address_of<Group, T, false, IntoRing>(buffer, place);
            const Index count = lesser(left, buffer.extent[kX] - place.at[kX]);
            if (buffer.stride[kX] != kSize) {
              HEADRACE_KEEP_LOOP
              for (Index i = 0; i < count; ++i, address += buffer.stride[kX])
                __builtin_memcpy(IntoRing ? cell + i * kSize : address,
                                 IntoRing ? address : cell + i * kSize, kSize);
            } else if (streams) {
              stream_row(address, cell, count * kSize);
            } else {
              copy_row(IntoRing ? cell : address, IntoRing ? address : cell, count * kSize);
            }
            cell += count * kSize;
            left -= count;
          }
        });
  }
};

}  // namespace headrace::kernels
