// Each share is added to a row of bins of its own, so a launch may repeat a share.
#include "codegen/kernels/shares.hpp"
#include "emit/vector_loops.hpp"
#include "formula/number.hpp"
#include "kinds/scatter/scatter.hpp"
#include "kinds/shares.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

class ScatterWriter {
 public:
  explicit ScatterWriter(Function& f)
      : f_(f),
        result_(f.buffer(f.group.collector.result)),
        op_(f.functor(f.group.collector.stage)),
        bins_(f.let("bins", result_.extent(kX))),
        least_(f.variable("least", cast(kLong, 0))) {}

  void write_for_cpu(const Box& box, const Worker& worker) {
    for_each_own_share(f_, box, worker, [&](const Share& share) {
      const Expr row = row_of(share);
      f_.loop("bin", cast(kLong, 0), bins_, 1, {}, [&](const Expr& bin) { clear(row, bin); });
      walk_share(f_, share, result_.extent(kY), [&](const Expr& /*position*/, const Expr& entry) {
        const Expr bin = bin_of(entry);
        f_.when(
            bin >= 0, [&] { f_.run("{0}[{1}] = {2}({0}[{1}], {3}.rest)", row, bin, op_, entry); },
            [&] { note(bin); });
      });
    });
    if (has_flag()) f_.when(least_ < 0, [&] { f_.run("raise_flag({}, -{})", flag(), least_); });
  }

  void write_for_gpu(const Box& box, const Worker& worker) {
    f_.unit.module.include("gpu_scatter");
    const Expr depth = f_.let("depth", f_.header("depth"));
    const Expr slices = f_.let("slices", greater(depth, 0 - depth));
    const Expr units = f_.let("units", count_shares(f_, box) * slices);
    f_.await_earlier_launch();
    f_.loop("unit", cast(kLong, worker.index), units, worker.count, {}, [&](const Expr& unit) {
      const Share share = share_numbered(f_, f_.let("number", unit / slices), box);
      const Expr slice = f_.let("slice", unit % slices);
      const Expr row = row_of(share);
      f_.when(depth <= 1, [&] {
        const Range own = share_of(f_, bins_, slice, slices);
        f_.loop("bin", own.begin + thread_index(), own.end, f_.threads, {},
                [&](const Expr& bin) { clear(row, bin); });
      });
      const bool rounds = detail::is_inexact(formula::dtype_of(*result_.element.type).value());
      if (rounds && f_.unit.module.exact) {
        f_.when(depth > 0 && slice == 0, [&] { add_in_order(share, row); });
      } else {
        f_.when(depth > 0, [&] { add_slice(share, slice, slices, row); });
      }
    });
    if (has_flag()) f_.run("report_least_bin({}, {})", flag(), least_);
  }

 private:
  const Type& total_type() const { return result_.element.name; }
  bool adds() const {
    const graph::Type& op = *f_.graph.stages[f_.group.collector.stage].functor_type;
    return graph::type_name(op).starts_with("headrace::Sum<");
  }
  bool has_flag() const { return f_.group.collector.error_flag != kNone; }
  Expr flag() const {
    return call({}, "reinterpret_cast<long*>", {f_.buffer(f_.group.collector.error_flag).data()});
  }
  Expr row_of(const Share& share) {
    return f_.let("row",
                  call(total_type() + '*', fmt::format("reinterpret_cast<{}*>", total_type()),
                       {cell_of(result_, share.frame, share.index, 0)}));
  }
  void clear(const Expr& row, const Expr& bin) { f_.run("{}[{}] = {}.identity()", row, bin, op_); }
  Expr bin_of(const Expr& entry) { return f_.let("bin", member(kLong, entry, ".first")); }
  void note(const Expr& bin) { f_.assign(least_, lesser(least_, bin)); }

  void add_slice(const Share& share, const Expr& slice, const Expr& slices, const Expr& row) {
    const Expr bins =
        f_.declare("block_bins", {},
                   fmt::format("BlockBins<{}, {}, {}, {}> @({}, {}, {}, scratch)", adds(),
                               total_type(), op_.type(), f_.threads, op_, row, bins_));
    const auto own = [&](const Expr& runs) {
      const Range all = share_of(f_, runs, share.index, result_.extent(kY));
      const Range part = share_of(f_, all.end - all.begin, slice, slices);
      return Range{all.begin + part.begin, all.begin + part.end};
    };
    const Visit add = [&](const Expr& /*position*/, const Expr& entry) {
      note(bin_of(entry));
      f_.run("{}.add({}, {}.rest)", bins, bin_of(entry), entry);
    };
    const int width = f_.unit.module.host == Host::chain ? 1 : f_.config.width;
    f_.when(
        has_usual_runs(f_), [&] { walk_runs(f_, share.frame, width, true, own, add); },
        [&] { walk_runs(f_, share.frame, width, false, own, add); });
    f_.run("{}.finish()", bins);
  }

  /// One block takes the share, element by element, so no plan changes which row has an entry.
  void add_in_order(const Share& share, const Expr& row) {
    const Element entry = f_.element(*f_.group.nodes.back().type);
    const int room = kernels::kScatterBytes / entry.size();
    const Expr entries = f_.let(
        "entries", {entry.name + '*', fmt::format("reinterpret_cast<{}*>(scratch)", entry.name)});
    const Range own = share_of(f_, volume(f_, extents_of(f_)), share.index, result_.extent(kY));
    f_.rolled_loop("first", own.begin, own.end, room, [&](const Expr& first) {
      const Expr count = f_.let("count", cast(kInt, lesser(own.end - first, room)));
      f_.loop("i", thread_index(), count, f_.threads, {}, [&](const Expr& i) {
        const Point point = point_in_frame(f_, first + i, extents_of(f_), share.frame);
        const Expr value = compute_elements(f_, f_.group.nodes, point, 1, {})[0];
        note(bin_of(value));
        f_.run("{}[{}] = {}", entries, i, value);
      });
      barrier(f_);
      f_.run("combine_in_order<{}, {}>({}, {}, {}, {})", adds(), f_.threads, op_, row, entries,
             count);
      barrier(f_);
    });
  }

  Function& f_;
  const Buffer& result_;
  Expr op_;
  Expr bins_;
  /// Of the bins that this thread has met.
  Expr least_;
};

}  // namespace

void write_scatter(Function& f, const Box& box, const Worker& worker) {
  write_for_device<ScatterWriter>(f, box, worker);
}

}  // namespace headrace::kinds
