#include "filters/label_search.hpp"

#include <algorithm>
#include <bit>

#include <headrace/shapes.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

constexpr std::int64_t kMostLabelKeys = 1 << 28;

/// In steps of four, so that few lengths compile anew.
int search_depth(std::int64_t longest) {
  if (longest < 0 || longest > kMostLabelKeys)
    refuse(Refusal::value, "index has {} entries; the limit is {}", longest, kMostLabelKeys);
  const auto bits = static_cast<int>(std::bit_width(std::max<std::uint64_t>(longest, 2) - 1));
  return (bits + 3) / 4 * 4;
}

/// A step of Batcher's bitonic sort, in the form whose pairs all rise, which suits any length.
Expr sorting_step(const Neighbours& keys, const Size& length) {
  const Expr number = step();
  const Expr phase = (sqrt(2 * number + 1.0) - 0.5).astype(DType::int64);
  const Expr within = number - (phase * (phase + 1) >> 1);
  const Expr bit = Expr(std::int64_t{1}) << (phase - within);
  const Expr partner = index(0) ^ where(within == 0, 2 * bit - 1, bit);
  const Expr other = keys.at({&partner, 1});
  // NaN goes last.
  return where(partner >= Expr(length), keys(),
               where(partner > index(0), fmin(keys(), other), maximum(keys(), other)));
}

AnyField sorted_keys(const AnyField& keys, int bits) {
  const auto formula = [&](std::span<const Neighbours> given) {
    return std::vector{sorting_step(given[0], keys.extent(0))};
  };
  return iterate(bits * (bits + 1) / 2, {keys}, [&](const AnyFields& current) {
    return stencil(formula, {{current[0]}}, "index.sorted");
  })[0];
}

}  // namespace

LabelSearch::LabelSearch(const AnyField& keys, std::int64_t longest)
    : bits_(search_depth(longest)), sorted_(sorted_keys(keys, bits_)) {
  require_at_most(keys, keys.extent(0), std::int64_t{1} << bits_, "the length of index");
}

AnyField LabelSearch::slots_of(const AnyField& labels) const {
  const auto formula = [&](std::span<const Neighbours> given) {
    const Neighbours& label = given[0];
    const auto key = [&](const Expr& slot) { return given[1].at({&slot, 1}); };
    // Past the end, the last key repeats.
    Expr slot = Expr(0).astype(DType::int32);
    for (int stride = 1 << (bits_ - 1); stride > 0; stride /= 2)
      slot = where(key(slot + (stride - 1)) < label, slot + stride, slot);
    return std::vector{where(key(slot) == label, slot, -1)};
  };
  return stencil(formula, {{labels}, {sorted_}}, "index.slots")[0];
}

}  // namespace headrace::filters
