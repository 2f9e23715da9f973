#include <bit>

#include "codegen/kernels/points.hpp"
#include "emit/marks.hpp"
#include "kinds/index/index.hpp"

namespace headrace::kinds {

using namespace emit;

static_assert(kernels::PointTable::kHeadWords == graph::kTableHeadWords &&
              kernels::PointTable::kWordsOfPoint == graph::kTableWordsOfPoint);

void PointIndex::write(Function& f, const Box& box, const Worker& worker) const {
  constexpr std::array kIntegers{"signed char", "short", "int", "long"};
  const plan::Collector& collector = f.group.collector;
  const Buffer& points = f.buffer(collector.aux);
  const int rank = f.graph.fields[f.group.ports[collector.bounds].field].rank;
  const bool has_rows = f.rank == 2;
  const auto bytes = static_cast<unsigned>(points.element.size() / (has_rows ? 1 : rank));
  const int along = has_rows ? kY : kX;
  f.unit.module.include("points");
  f.await_earlier_launch();
  const Expr barrier =
      f.declare("barrier", "auto",
                on_gpu_ ? "const auto @ = [] { simt::barrier(); }" : "const auto @ = [] {}");
  const Expr team = f.let("team", braced(fmt::format("Team<decltype({})>", barrier),
                                         {on_gpu_ ? thread_index() : 0, f.threads, barrier}));
  f.loop("number", cast(kLong, worker.index), box.frames() * tables(), worker.count, {},
         [&](const Expr& number) {
           const Expr frame = f.let("frame", box.first_frame + number / tables());
           const Expr by_columns = f.let("by_columns", Expr(on_gpu_) && number % 2 == 1);
           const Expr list = f.let(
               "list",
               braced(fmt::format("PointList<{}>", kIntegers[std::countr_zero(bytes)]),
                      {points.frame(frame), points.extent(along), points.stride(along),
                       has_rows ? points.stride(kX) : bytes, select(by_columns, rank - 2, -1)}));
           const Expr table = point_table(f.buffer(collector.result), frame, by_columns);
           const Expr outside =
               f.let("outside", effect(kLong, fmt::format("index_points<{}>", rank),
                                       {table, list, f.buffer(collector.bounds).extents(), team,
                                        Expr({}, "raise_flag")}));
           f.when(outside > 0, [&] {
             f.run("raise_flag(reinterpret_cast<long*>({}), {})",
                   f.buffer(collector.error_flag).data(), outside);
           });
         });
}

}  // namespace headrace::kinds
