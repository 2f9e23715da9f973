// One pass of a CPU tile: a stage, with those folded into it, over a few rows.
#pragma once

#include "codegen/kernels/cpu_copy.hpp"

namespace headrace::kernels {

/// The latest rows of a node. Along y they take turns in `rows` slots.
struct Ring {
  /// In slot 0: at a pass's first place along the outer axes, and the task's first column.
  char* cells;
  int rows;
  /// The slot of the first row that the pass touches.
  int phase;

  /// For less than a lap from there.
  int slot(int ahead) const { return phase + ahead < rows ? phase + ahead : phase + ahead - rows; }
};

/// The cells from one index to the next, in a ring whose other extents are those of `Frame`.
template <class Frame>
consteval Index ring_pitch(int axis) {
  const Index plane = Frame::at(kX);
  const Index block = plane * Frame::at(kZ);
  return axis == kX ? 1 : axis == kZ ? plane : axis == 0 ? block : block * Frame::at(0);
}

/// One row of a pass.
struct PassRow {
  /// From the pass's first: the rows, and the cells that the outer axes add.
  int number;
  Index cell;
  Point place;
};

// A feed's `in_row` gives a function of (at the border?, site, column, offsets) for one read.

struct NoFeed {
  static constexpr bool kReadsMemory = false;

  int in_row(const PassRow& /*row*/, const Coordinates& /*extent*/) const { return 0; }
  static void narrow(const auto& /*arguments*/, Interior& /*interior*/) {}
};

/// The edge rules of the outer axes are applied once a row, in tables of offsets.
template <class Read, class Frame>
struct RingFeed {
  using T = typename Read::Element;
  static constexpr bool kReadsMemory = false;
  Ring ring;

  template <int Axis>
  struct Table {
    Array<Index, Read::size(Axis)> cells;
    Array<bool, Read::size(Axis)> outside;
  };

  struct Row {
    const T* cells;
    Tuple<Table<0>, Table<kZ>, Table<kY>> tables;

    template <int AtBorder, class Site>
    T read(const Site& site, Index column, const Offsets& offsets) const {
      const T* row = cells;
      bool outside = false;
      for_each(Sequence<kX>{}, [&]<int Axis>(Constant<Axis>) {
        const int entry = offsets[Axis] - Read::low(Axis);
        row += item_of<Axis>(tables).cells[entry];
        if constexpr (Read::rule(Axis) == kConstant)
          outside |= item_of<Axis>(tables).outside[entry];
      });
      int offset = offsets[kX];
      if constexpr (AtBorder != 0)
        offset = moved_offset<Read, kX>(site.point.at[kX], offset, (*site.extents)[kX], outside);
      const T value = element_at(row + column + offset);
      return outside ? Read::fill(*site.arguments) : value;
    }
  };

  Row in_row(const PassRow& row, const Coordinates& extent) const {
    Row made;
    made.cells = reinterpret_cast<const T*>(ring.cells) + row.cell;
    for_each(Sequence<kX>{}, [&]<int Axis>(Constant<Axis>) {
      Table<Axis>& table = item_of<Axis>(made.tables);
      for (int entry = 0; entry < Read::size(Axis); ++entry) {
        table.outside[entry] = false;
        int offset = moved_offset<Read, Axis>(row.place.at[Axis], Read::low(Axis) + entry,
                                              extent[Axis], table.outside[entry]);
        if constexpr (Axis == kY) offset = ring.slot(row.number + offset - Read::Reach::low(kY));
        table.cells[entry] = offset * ring_pitch<Frame>(Axis);
      }
    });
    return made;
  }
  static void narrow(const auto& /*arguments*/, Interior& /*interior*/) {}
};

template <class Stage, int... R>
consteval bool reads_memory(Integers<R...> /*reads*/) {
  return ((TypeAt<R, typename Stage::Reads>::kVia == Via::memory) || ...);
}

/// A stage with a feed for each read. It is itself the feed of a pointwise read, if it is folded.
template <class Group, class Stage, class... Feed>
struct StageFeed {
  using T = typename Stage::Result;
  static constexpr bool kReadsMemory =
      (reads_memory<Stage>(typename Stage::Reads::Positions{}) || ... || Feed::kReadsMemory);
  int step;
  Tuple<Feed...> feeds;

  template <class... FeedRow>
  struct Row {
    int step;
    Tuple<FeedRow...> rows;

    template <int AtBorder>
    T read(Site<Group> site, Index column, const Offsets& /*offsets*/) const {
      site.step = step;
      constexpr Known kAssumed = AtBorder != 0 || wraps() ? Known::nothing : Known::inside;
      return evaluate<Stage, CpuMemory, kAssumed>(site, [&]<int R>(Constant<R>) {
        return [&](const Offsets& offsets) {
          return item_of<R>(rows).template read<AtBorder>(site, column, offsets);
        };
      });
    }
  };

  auto in_row(const PassRow& row, const Coordinates& extent) const {
    return [&]<int... R>(Integers<R...>) {
      return Row<decltype(item_of<R>(feeds).in_row(row, extent))...>{
          step, {{{item_of<R>(feeds).in_row(row, extent)}...}}};
    }
    (Sequence<sizeof...(Feed)>{});
  }

  /// To where no read needs an edge rule that `in_row` leaves out.
  static void narrow(const typename Group::Arguments& arguments, Interior& interior) {
    interior.begin[kX] = greater<Index>(interior.begin[kX], Stage::margin_before(kX));
    interior.end[kX] =
        lesser(interior.end[kX], arguments.header.extent[kX] - Stage::margin_after(kX));
    if constexpr (kReadsMemory && !wraps()) {
      narrow_to_reads<Stage>(arguments, interior);
      if (arguments.header.dense == 0) interior.end[kX] = 0;
    }
    (Feed::narrow(arguments, interior), ...);
  }

 private:
  /// Then a buffer may hold any window a period away.
  static consteval bool wraps() {
    return Group::periodic(0) || Group::periodic(kZ) || Group::periodic(kY) || Group::periodic(kX);
  }
};

/// The element of the domain that an index of a task or its halo stands for.
template <class Group>
Point place_in_domain(Point index, const Coordinates& extent) {
  for_axes<Group::kRank>([&](auto axis) {
    if (Group::periodic(axis)) index.at[axis] = wrapped(index.at[axis], extent[axis]);
  });
  return index;
}

/// Calls `visit(row)` for each row of a pass over `region`.
template <class Group, class Frame, class Visit>
void for_each_pass_row(const Box& region, const Coordinates& extent, const Visit& visit) {
  for_each_row<Group::kRank>(region, [&](const Point& index) {
    const auto from_first = [&](int axis) {
      return axis < Group::kFirstAxis ? 0 : index.at[axis] - region.begin[axis];
    };
    visit(PassRow{static_cast<int>(from_first(kY)),
                  from_first(0) * ring_pitch<Frame>(0) + from_first(kZ) * ring_pitch<Frame>(kZ),
                  place_in_domain<Group>(index, extent)},
          from_first(kZ));
  });
}

/// Fills `own` over `region`. Columns count from `corner`. One copy serves every fused step.
template <class Group, class Frame, int Chunk, class Feed>
[[gnu::noinline]] HEADRACE_FLATTEN void run_pass(const typename Group::Arguments& shared,
                                                 const Box& rows, Index corner, const Feed& given,
                                                 const Ring& ring, const Prefetch& wanted) {
  using T = typename Feed::T;
  // No store can alias a local copy.
  const typename Group::Arguments arguments = shared;
  const Box region = rows;
  const Feed feed = given;
  const Ring own = ring;
  const Prefetch prefetch = wanted;

  const Coordinates& extent = arguments.header.extent;
  Interior interior{{}, extent};
  Feed::narrow(arguments, interior);
  const Index end = region.end[kX] - corner;
  for_each_pass_row<Group, Frame>(region, extent, [&](const PassRow& row, Index plane) {
    const auto reader = feed.in_row(row, extent);
    T* cells =
        reinterpret_cast<T*>(own.cells) + row.cell + own.slot(row.number) * ring_pitch<Frame>(kY);
    const char* ahead =
        prefetch.first + row.number * prefetch.row_stride + plane * prefetch.plane_stride;
    const Index row_end =
        !Feed::kReadsMemory || interior.holds_row<Group::kRank>(row.place) ? interior.end[kX] : 0;
    for (Index column = region.begin[kX] - corner; column < end;) {
      const Index x = Group::periodic(kX) ? wrapped(corner + column, extent[kX]) : corner + column;
      const Index shift = x - column;
      const auto element = [&]<int AtBorder>(Constant<AtBorder>, Index at) {
        Point point = row.place;
        point.at[kX] = at + shift;
        cells[at] = reader.template read<AtBorder>(site_at<Group>(arguments, point, 0), at, {});
      };
      const Index fast_end = lesser(end, row_end - shift);
      if (x < interior.begin[kX] || fast_end - column < Chunk) {
        element(Constant<1>{}, column++);
        continue;
      }
      for_each_chunk<Chunk>(column, fast_end, [&](Index first) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += prefetch.step;
        vectorised<Chunk>(first, [&](Index at) { element(Constant<0>{}, at); });
      });
      column = fast_end;
    }
  });
}

}  // namespace headrace::kernels
