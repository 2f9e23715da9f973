// The two passes of an emit: one counts each share's items, and one writes them in order.
#include "emit/vector_loops.hpp"
#include "kinds/compact/compact.hpp"
#include "kinds/shares.hpp"

namespace headrace::kinds {
namespace {

using namespace emit;

bool writes(const Function& f) { return f.group.collector.aux != kNone; }
/// The counts, or the totals at which the shares' items end.
const Buffer& counts_of(const Function& f) {
  return f.buffer(writes(f) ? f.group.collector.aux : f.group.collector.result);
}

/// The list that one share writes to.
class ItemList {
 public:
  /// `own` is among those that take the share together. They zero its part of the unused capacity.
  ItemList(Function& f, const Share& share, const Worker& own)
      : f_(f), items_(f.buffer(f.group.collector.result)), frame_(share.frame) {
    const Buffer& ends = counts_of(f);
    const auto end_of = [&](const Expr& index) {
      return load(ends.element, cell_of(ends, frame_, 0, index));
    };
    range = {f.let("first_item", select(share.index == 0, cast(kLong, 0), end_of(share.index - 1))),
             f.let("end_item", end_of(share.index))};
    const Expr total = f.let("items", end_of(ends.extent(kX) - 1));
    f.when(share.index == 0 && total > items_.extent(kX), [&] {
      f.run("raise_flag(reinterpret_cast<long*>({}), {})",
            f.buffer(f.group.collector.error_flag).data(), total);
    });
    const Range unused =
        share_of(f, greater(items_.extent(kX) - total, 0), share.index, ends.extent(kX));
    const Element& element = items_.element;
    const Expr blank =
        same_bits(element.name, {{}, fmt::format("Array<char, {}>{{}}", element.size())});
    f.loop("unused", total + unused.begin + own.index, total + unused.end, own.count, {},
           [&](const Expr& index) { store(f, cell_of(items_, frame_, 0, index), blank); });
  }

  /// Takes an element's items, which go from `first` on.
  Expr sink(const Expr& first) const {
    const Type& type = items_.element.name;
    return f_.lambda("sink", fmt::format("int item_number, const {}& item", type), [&] {
      const Expr index = f_.let("index", first + Expr(kInt, "item_number"));
      f_.when(index < items_.extent(kX), [&] {
        store(f_, cell_of(items_, frame_, 0, index), {type, "item"});
      });
      return Expr({}, "void()");
    });
  }

  /// The indices of the share's items.
  Range range;

 private:
  Function& f_;
  const Buffer& items_;
  Expr frame_;
};

Expr scanned(const Expr& count) { return effect(kLong, "warp_scan", {count, {{}, "Plus{}"}}); }

/// A warp takes a share, 32 elements at a time.
void take_share_by_warp(Function& f, const Share& share) {
  const Range range = share_of(f, volume(f, extents_of(f)), share.index, counts_of(f).extent(kX));
  const auto items_at = [&](const Expr& index, const auto&... sink) {
    return compute_elements(f, f.group.nodes, point_in_frame(f, index, extents_of(f), share.frame),
                            1, {}, sink...)[0];
  };
  if (!writes(f)) {
    const Expr count = f.variable("count", cast(kLong, 0));
    f.loop("index", range.begin + lane_index(), range.end, plan::kWarpSize, {},
           [&](const Expr& index) { f.assign(count, count + items_at(index)); });
    const Expr total = f.let("total", scanned(count));
    return f.when(lane_index() == plan::kWarpSize - 1,
                  [&] { store(f, cell_of(counts_of(f), share.frame, 0, share.index), total); });
  }
  const ItemList list(f, share, {lane_index(), plan::kWarpSize});
  const Expr next = f.variable("next_item", list.range.begin);
  f.loop("start", range.begin, range.end, plan::kWarpSize, {}, [&](const Expr& start) {
    f.when(next >= list.range.end, [&] { f.run("break"); });
    const Expr index = f.let("index", start + lane_index());
    const Expr count = f.variable("count", cast(kLong, 0));
    f.when(index < range.end, [&] { f.assign(count, items_at(index)); });
    const Expr past = f.let("past", next + scanned(count));
    f.when(count > 0, [&] { f.run(cast("void", items_at(index, list.sink(past - count)))); });
    f.assign(next, effect(kLong, "from_last_lane", {past}));
  });
}

void take_share_on_cpu(Function& f, const Share& share) {
  const Expr count = f.variable("count", cast(kLong, 0));
  const Visit add = [&](const Expr& /*position*/, const Expr& items) {
    f.assign(count, count + items);
  };
  const Expr shares = counts_of(f).extent(kX);
  if (!writes(f)) {
    walk_share(f, share, shares, add);
    return store(f, cell_of(counts_of(f), share.frame, 0, share.index), count);
  }
  const ItemList list(f, share, {0, 1});
  f.when(list.range.begin != list.range.end, [&] {
    walk_share(f, share, shares, add, list.sink(list.range.begin + count));
    f.run(cast("void", count));  // so that the calls stay
  });
}

void take_shares_on_cpu(Function& f, const Box& box, const Worker& worker) {
  for_each_own_share(f, box, worker, [&](const Share& share) { take_share_on_cpu(f, share); });
}

}  // namespace

void Compact::write(Function& f, const Box& box, const Worker& worker) const {
  if (!on_gpu_) return with_own_arguments(f, take_shares_on_cpu);
  const Worker warp = warp_of(f, worker);
  f.await_earlier_launch();
  f.loop("number", cast(kLong, warp.index), count_shares(f, box), warp.count, {},
         [&](const Expr& number) { take_share_by_warp(f, share_numbered(f, number, box)); });
}

}  // namespace headrace::kinds
