#include <limits>

#include <headrace/filters/measurements.hpp>
#include <headrace/scatter.hpp>
#include <headrace/shapes.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/label_search.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

DType widened(DType type) { return promote_types(type, DType::float64); }

/// The regions of one input. It gives totals by slot, from which `picked` takes the result.
class RegionTotals {
 public:
  RegionTotals(const AnyField& input, const Regions& regions) : input_(input) {
    const auto& [labels, index, below, longest] = regions;
    if (!labels) return;
    require_real(labels->dtype(), "labels");
    if (!index || index->rank() == 0) {
      mask_ = index ? *labels == *index : *labels > 0;
      return;
    }
    require_real(index->dtype(), "index");
    require_real(input.dtype(), "an input that is measured by an index");
    if (below) {
      count_ = *below;
      slots_ = whole_numbers(*labels);
      picks_ = whole_numbers(*index);
      return;
    }
    if (index->rank() > 1)
      refuse(Refusal::value, "an index that is searched has one axis, not {}", index->rank());
    const LabelSearch search(*index, longest);
    count_ = index->extent(0);
    slots_ = search.slots_of(*labels);
    picks_ = search.slots_of(*index);
  }

  /// Of `values`, which have the input's shape.
  AnyField sum(const AnyField& values, std::optional<DType> dtype) const {
    if (slots_) return bincount(*slots_, count_, values.astype(DType::float64));
    return masked(values, false).sum({.dtype = dtype});
  }
  AnyField real_sum(const AnyField& values) const { return sum(values, widened(values.dtype())); }
  AnyField count() const {
    return slots_ ? bincount(broadcast(*slots_), count_) : masked(ones(), false).sum();
  }

  AnyField extreme(ScatterOp op) const {
    require_real(input_.dtype(), "the input");
    const Expr neutral = Expr(op == ScatterOp::min ? kInfinity : -kInfinity);
    const Expr start = input_.dtype() == DType::boolean ? Expr(op == ScatterOp::min)
                                                        : neutral.astype(input_.dtype());
    if (!slots_) {
      const AnyField values = masked(input_, start);
      return where(count() > 0, op == ScatterOp::min ? values.min() : values.max(), false);
    }
    // One slot more takes the elements of no region. The two scatters share no stage, as that would
    // be stored.
    const auto folded = [&](ScatterOp by, const Expr& first, const AnyField& values) {
      const AnyField places = minimum(slots_->astype(DType::uint64), Expr(count_));
      return scatter(by, full(input_, {count_ + 1}, first), {places}, values, {});
    };
    // SciPy's minimum by an index passes over NaN, unless there is nothing else.
    const auto counts = [&] { return op == ScatterOp::min ? !isnan(input_) : ones(); };
    const AnyField found =
        folded(ScatterOp::max, std::int32_t{0}, counts().astype(DType::int32) + 1);
    const AnyField extremes = folded(op, start, where(counts(), input_, start));
    const Expr nan = Expr(std::numeric_limits<double>::quiet_NaN()).astype(input_.dtype());
    return where(found == 2, extremes, where(found == 1, nan, false));
  }

  /// Each element's own region's.
  AnyField spread(const AnyField& totals) const {
    return slots_ ? looked_up(totals, *slots_, false) : totals;
  }
  AnyField picked(const AnyField& totals, const Expr& missing) const {
    return picks_ ? looked_up(totals, *picks_, missing) : totals;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  static AnyField whole_numbers(const AnyField& labels) {
    if (!detail::is_float(labels.dtype())) return labels;
    return where(labels == floor(labels), labels.astype(DType::int64), -1);
  }

  static AnyField looked_up(const AnyField& totals, const AnyField& slots, const Expr& missing) {
    const auto formula = [&](std::span<const Neighbours> given) {
      const Expr slot =
          given[0].astype(detail::bytes_of(slots.dtype()) <= 2 ? DType::int32 : slots.dtype());
      return std::vector{where(slot >= 0, given[1].at({&slot, 1}), missing)};
    };
    return stencil(formula, {{slots}, {totals}}, "by_label")[0];
  }

  AnyField ones() const {
    return stencil([](auto /*elements*/) { return std::vector{Expr(true)}; }, {{input_}},
                   "ones")[0];
  }
  /// Against the input, which is not read.
  AnyField broadcast(const AnyField& field) const {
    const auto first = [](std::span<const Neighbours> given) { return std::vector{given[0]()}; };
    return stencil(first, {{field}, {input_}}, "broadcast")[0];
  }
  AnyField masked(const AnyField& values, const Expr& other) const {
    return mask_ ? where(*mask_, values, other) : values;
  }

  AnyField input_;
  /// For a single region that is not everything.
  std::optional<AnyField> mask_;
  /// For several: each element's slot, which is out of range if it has none, and each result's.
  std::optional<AnyField> slots_;
  std::optional<AnyField> picks_;
  Size count_ = 0;
};

constexpr double kNoMean = std::numeric_limits<double>::quiet_NaN();

}  // namespace

AnyField count_labels(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  return totals.picked(totals.count(), 0);
}

AnyField sum_labels(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  return totals.picked(totals.sum(input, std::nullopt), 0);
}

AnyField mean(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  return totals.picked(totals.real_sum(input) / totals.count(), kNoMean);
}

AnyField variance(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  const AnyField counts = totals.count();
  const AnyField centred = input - totals.spread(totals.real_sum(input) / counts);
  return totals.picked(totals.real_sum(centred * conjugate(centred)) / counts, kNoMean);
}

AnyField standard_deviation(const AnyField& input, const Regions& regions) {
  return sqrt(variance(input, regions));
}

AnyField minimum_labels(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  return totals.picked(totals.extreme(ScatterOp::min), false);
}

AnyField maximum_labels(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  return totals.picked(totals.extreme(ScatterOp::max), false);
}

AnyFields center_of_mass(const AnyField& input, const Regions& regions) {
  const RegionTotals totals(input, regions);
  const AnyField mass = totals.real_sum(input);
  AnyFields centre;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto moment = [&](std::span<const Neighbours> given) {
      return std::vector{given[0] * index(axis).astype(DType::float64)};
    };
    const AnyField moments = totals.real_sum(stencil(moment, {{input}}, "moment")[0]);
    centre.push_back(totals.picked(moments / mass, kNoMean));
  }
  return centre;
}

}  // namespace headrace::filters
