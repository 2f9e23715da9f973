// Otsu, "A Threshold Selection Method from Gray-Level Histograms".
#include <limits>

#include <headrace/filters/measurements.hpp>
#include <headrace/scatter.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

constexpr int kMostOtsuBins = 1 << 20;

/// The number of the last bin of the background, which is not empty. `histogram` has the counts,
/// and the bins' centres unless those are their numbers.
AnyField otsu_bin(const std::vector<Bordered<>>& histogram) {
  const AnyField& counts = histogram[0].field;
  const Expr last = counts.extent(0) - 1;
  // As the parts of one number, a count and its moment take a single scan.
  const auto moments = [](std::span<const Neighbours> given) {
    const Expr centre = (given.size() > 1 ? given[1]() : index(0)).astype(DType::float64);
    return std::vector{given[0] * (1.0 + centre * std::complex<double>(0, 1))};
  };
  const auto separation = [&](std::span<const Neighbours> given) {
    const Expr below = given[1]();
    const Expr above = given[1].at({&last, 1}) - below;
    const Expr gap = imag(below) / real(below) - imag(above) / real(above);
    const Expr between = where(real(above) > 0, real(below) * real(above) * gap * gap, 0);
    return std::vector{where(given[0] > 0, between, -1)};
  };
  // Of those that differ only by rounding, the first is taken.
  const auto candidate = [&](std::span<const Neighbours> given) {
    return std::vector{where(given[0] >= given[1] * (1 - 1e-13), index(0), last)};
  };
  const AnyField sums = stencil(moments, histogram, "otsu.moments")[0].cumsum(0);
  const AnyField variances = stencil(separation, {{counts}, {sums}}, "otsu.variance")[0];
  return stencil(candidate, {{variances}, {variances.max()}}, "otsu.best")[0].min();
}

AnyField otsu_bin_of(const AnyField& numbers, int bins) {
  return otsu_bin({{bincount(numbers, bins)}});
}

AnyField otsu_of_narrow_integers(const AnyField& image) {
  const int bins = 1 << 8 * detail::bytes_of(image.dtype());
  const int lowest = detail::is_signed(image.dtype()) ? -bins / 2 : 0;
  const AnyField numbers = lowest == 0 ? image : image.astype(DType::int32) - lowest;
  return otsu_bin_of(numbers, bins) + lowest;
}

/// Where the values span more than the bins, neighbours share one.
AnyField otsu_of_wide_integers(const AnyField& image) {
  const AnyField lowest = image.min();
  const auto above_lowest = [&](const AnyField& values) {
    return values.astype(DType::uint64) - lowest.astype(DType::uint64);
  };
  const AnyField width = floor_divide(above_lowest(image.max()), kMostOtsuBins) + 1;
  const AnyField numbers = floor_divide(above_lowest(image), width).astype(DType::int32);
  const AnyField last = otsu_bin_of(numbers, kMostOtsuBins);
  const AnyField threshold = where(numbers <= last, image, lowest).max();
  return image.dtype() == DType::uint64 ? threshold : threshold.astype(DType::int64);
}

/// With the edges of `numpy.histogram`.
AnyField otsu_of_floats(const AnyField& image, int nbins) {
  const std::vector<Bordered<>> range{{image.min()}, {image.max()}};
  const Expr bins = nbins;
  const auto edge = [&](std::span<const Neighbours> given, const Expr& bin) {
    const Expr step = (given[1] - given[0]) / bins;
    return where(bin == bins, given[1], bin.astype(step.dtype()) * step + given[0]);
  };
  const auto with = [&](const AnyField& field) { return std::vector{range[0], range[1], {field}}; };
  const auto bin_of = [&](std::span<const Neighbours> given) {
    const Neighbours& value = given[2];
    const Expr last = (bins - 1).astype(DType::int32);
    const Expr guess = (value - given[0]) * (bins / (given[1] - given[0]));
    const Expr bin = minimum(guess.astype(DType::int32), last);
    return std::vector{
        clip(bin - (value < edge(given, bin)) + (value >= edge(given, bin + 1)), 0, last)};
  };
  const auto centre_of = [&](std::span<const Neighbours> given) {
    const Expr centre = (edge(given, given[2]) + edge(given, given[2] + 1)) / 2;
    return std::vector{
        where(isfinite(given[1] - given[0]), centre, std::numeric_limits<double>::quiet_NaN())};
  };
  const AnyField numbers = stencil(bin_of, with(image), "otsu.bin")[0];
  return stencil(centre_of, with(otsu_bin_of(numbers, nbins)), "threshold_otsu")[0];
}

}  // namespace

AnyField threshold_otsu(const AnyField& image, int nbins) {
  const DType type = image.dtype();
  require_real(type, "the image");
  if (detail::is_integer(type)) {
    return detail::bytes_of(type) <= 2 ? otsu_of_narrow_integers(image)
                                       : otsu_of_wide_integers(image);
  }
  if (nbins < 1 || nbins > kMostOtsuBins)
    refuse(Refusal::value, "nbins is {}; it may be 1 to {}", nbins, kMostOtsuBins);
  if (type == DType::boolean) return otsu_of_floats(image.astype(DType::float64), nbins);
  return otsu_of_floats(image.astype(promote_types(type, DType::float32)), nbins).astype(type);
}

AnyField threshold_otsu_of(const AnyField& counts, const std::optional<AnyField>& centres) {
  for (const AnyField& field : {counts, centres.value_or(counts)}) {
    require_real(field.dtype(), "the histogram");
    if (field.rank() != 1) refuse(Refusal::value, "a histogram has one axis, not {}", field.rank());
  }
  if (!centres) return otsu_bin({{counts}});
  const auto chosen = [](std::span<const Neighbours> given) {
    return std::vector{where(index(0) == given[1], given[0], false)};
  };
  return stencil(chosen, {{*centres}, {otsu_bin({{counts}, {*centres}})}}, "threshold_otsu")[0].sum(
      {.dtype = centres->dtype()});
}

}  // namespace headrace::filters
