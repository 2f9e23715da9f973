// A run in the interior of a direct group that has tables, or stores finer stages, as the levels of
// a pyramid. A thread computes its patch of each stage once, in registers.
#pragma once

#include "codegen/kernels/gpu_tables.hpp"
#include "codegen/kernels/pointwise.hpp"

namespace headrace::kernels {

template <class Group, class Policy, int Width, class HeldTables, class... Stored>
class PatchRun {
 public:
  using Arguments = typename Group::Arguments;

  /// The thread's next run lies `rows_to_next` further down; 0 if it has none.
  static void compute(const Arguments& arguments, const char* scratch, const Point& first,
                      int rows_to_next) {
    PatchRun run(arguments, scratch, rows_to_next);
    NodeCells<Group, Width> values;
    for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Node = TypeAt<N, typename Group::Nodes>;
      if constexpr (Node::kIsLoad) {
        item_of<N>(values) = run.load<typename Node::Element, 1, Width>(Node::kBuffer, first)[0];
      } else {
        item_of<N>(values) = run.evaluate_patch<typename Node::Stage, 1, Width>(
            arguments.header.extent, first, [&]<int R>(Constant<R>, int column) {
              return item_of<Node::source(R)>(values)[column];
            })[0];
      }
    });
    // Last, so that no load has to wait behind a store.
    for_each(Sequence<sizeof...(Stored)>{}, [&]<int Number>(Constant<Number>) {
      using Own = TypeAt<Number, Tuple<Stored...>>;
      run.store(Own::kBuffer, scaled(first, Constant<Own::scale(kY)>{}, Constant<Own::scale(kX)>{}),
                item_of<Number>(run.kept_));
    });
    for_each(typename Group::Nodes::Positions{}, [&]<int N>(Constant<N>) {
      using Node = TypeAt<N, typename Group::Nodes>;
      if constexpr (!Node::kIsLoad && Node::kBuffer != kNone)
        run.store(Node::kBuffer, first,
                  Patch<typename Node::Element, 1, Width>{{item_of<N>(values)}});
    });
  }

 private:
  struct Memory : Policy {
    template <class Read>
    static consteval bool supplies() {
      return Read::template tiles<Group::kRank>() || HeldTables::template serve<Read>();
    }
  };

  template <class T, int Rows, int Columns>
  using Patch = Array<Cells<T, Columns>, Rows>;

  PatchRun(const Arguments& arguments, const char* scratch, int rows_to_next)
      : arguments_(arguments), scratch_(scratch), rows_to_next_(rows_to_next) {}

  static Point scaled(Point point, int rows, int columns) {
    point.at[kY] *= rows;
    point.at[kX] *= columns;
    return point;
  }

  template <class T>
  char* row_address(int buffer, Point corner, int row) const {
    corner.at[kY] += row;
    return address_of<Group, T, true, false, Memory>(arguments_.buffers[buffer], corner);
  }

  template <class T, int Rows, int Columns>
  Patch<T, Rows, Columns> load(int buffer, const Point& corner) const {
    Patch<T, Rows, Columns> patch;
    Memory::load_rows([&](int row) { return row_address<T>(buffer, corner, row); }, patch);
    // Patches take so many registers that few warps are there to wait for memory.
    repeat<(Group::kRank > 1) ? Rows : 0>([&](int row) {
      Memory::template prefetch<sizeof(T) * Columns>(
          row_address<T>(buffer, corner, rows_to_next_ * Rows + row));
    });
    return patch;
  }

  template <class T, int Rows, int Columns>
  void store(int buffer, const Point& corner, const Patch<T, Rows, Columns>& patch) const {
    repeat<Rows>(
        [&](int row) { Memory::store_row(row_address<T>(buffer, corner, row), patch[row]); });
  }

  /// What a patch of a stage sees through one of its reads; nothing unless that tiles its source.
  template <class Read, int Rows, int Columns>
  auto source_patch(const Point& own_corner) {
    if constexpr (Read::template tiles<Group::kRank>()) {
      constexpr int kRows = Rows * Read::size(kY);
      constexpr int kColumns = Columns * Read::size(kX);
      const Point corner =
          scaled(own_corner, Constant<Read::size(kY)>{}, Constant<Read::size(kX)>{});
      if constexpr (Read::kInlined) {
        const auto patch = evaluate_patch<typename Read::Producer, kRows, kColumns>(
            arguments_.buffers[Read::kBuffer].extent, corner, [](auto /*read*/, int /*column*/) {});
        for_each(Sequence<sizeof...(Stored)>{}, [&]<int Number>(Constant<Number>) {
          using Own = TypeAt<Number, Tuple<Stored...>>;
          if constexpr (Own::kBuffer == Read::kBuffer && Own::scale(kY) == kRows &&
                        Own::scale(kX) * Width == kColumns)
            item_of<Number>(kept_) = patch;
        });
        return patch;
      } else {
        return load<typename Read::Element, kRows, kColumns>(Read::kBuffer, corner);
      }
    } else {
      return 0;
    }
  }

  template <class... Source>
  static Tuple<Source...> tuple_of(const Source&... sources) {
    return {{{sources}...}};
  }
  template <class Reads, int Rows, int Columns, int... R>
  auto source_patches([[maybe_unused]] const Point& corner, Integers<R...> /*reads*/) {
    return tuple_of(source_patch<TypeAt<R, Reads>, Rows, Columns>(corner)...);
  }

  /// `of_node(Constant<read>, column)` gives the value of a node.
  template <class Stage, int Rows, int Columns, class OfNode>
  auto evaluate_patch(const Coordinates& extents, const Point& corner, const OfNode& of_node) {
    using Reads = typename Stage::Reads;
    const auto sources = source_patches<Reads, Rows, Columns>(corner, typename Reads::Positions{});
    Patch<typename Stage::Result, Rows, Columns> patch;
    repeat<Rows * Columns>([&](int cell) {
      const int row = cell / Columns;
      const int column = cell % Columns;
      Point point = corner;
      point.at[kY] += row;
      point.at[kX] += column;
      patch[row][column] = evaluate<Stage, Memory, Known::patches>(
          Site<Group>{&arguments_, &extents, point, 0}, [&]<int R>(Constant<R> number) {
            using Read = TypeAt<R, Reads>;
            if constexpr (Read::kVia == Via::node) {
              return OwnValue<typename Read::Element>{of_node(number, column)};
            } else if constexpr (HeldTables::template serve<Read>()) {
              return HeldTables::template fetch<Read>(scratch_);
            } else {
              return [&source = item_of<R>(sources), top = row * Read::size(kY),
                      left = column * Read::size(kX)](const Offsets& offsets) {
                return source[top + offsets[kY]][left + offsets[kX]];
              };
            }
          });
    });
    return patch;
  }

  const Arguments& arguments_;
  const char* scratch_;
  int rows_to_next_;
  Tuple<Patch<typename Stored::Stage::Result, Stored::scale(kY), Stored::scale(kX) * Width>...>
      kept_;
};

}  // namespace headrace::kernels
