// Otsu, "A Threshold Selection Method from Gray-Level Histograms".
#include <limits>

#include <headrace/filters/measurements.hpp>
#include <headrace/scatter.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

constexpr int kMostOtsuBins = 1 << 20;

AnyField bin_numbers(const AnyField& counts) {
  return stencil([](auto /*counts*/) { return std::vector{Expr(index(0))}; }, {{counts}},
                 "otsu.bins")[0];
}

/// The number of the last bin of the background, which is not empty.
AnyField otsu_bin(const AnyField& counts, const AnyField& centres) {
  // As the parts of one number, both take a single scan.
  const AnyField sums =
      (counts * (1.0 + centres.astype(DType::float64) * std::complex<double>(0, 1))).cumsum(0);
  const auto separation = [&](std::span<const Neighbours> given) {
    const Expr last = counts.extent(0) - 1;
    const Expr below = given[1]();
    const Expr above = given[1].at({&last, 1}) - below;
    const Expr gap = imag(below) / real(below) - imag(above) / real(above);
    const Expr between = where(real(above) > 0, real(below) * real(above) * gap * gap, 0);
    return std::vector{where(given[0] > 0, between, -1)};
  };
  const AnyField variances = stencil(separation, {{counts}, {sums}}, "otsu.variance")[0];
  // The first of those that differ only by rounding.
  const AnyField is_best = variances >= variances.max() * (1 - 1e-13);
  return where(is_best, bin_numbers(counts), Expr(counts.extent(0) - 1)).min();
}

AnyField otsu_bin(const AnyField& counts) { return otsu_bin(counts, bin_numbers(counts)); }

AnyField otsu_of_narrow_integers(const AnyField& image) {
  const int bins = 1 << 8 * detail::bytes_of(image.dtype());
  const int lowest = detail::is_signed(image.dtype()) ? -bins / 2 : 0;
  const AnyField numbers = lowest == 0 ? image : image.astype(DType::int32) - lowest;
  return otsu_bin(bincount(numbers, bins)) + lowest;
}

/// Where the values span more than the bins, neighbours share one.
AnyField otsu_of_wide_integers(const AnyField& image) {
  const AnyField lowest = image.min();
  const auto above_lowest = [&](const AnyField& values) {
    return values.astype(DType::uint64) - lowest.astype(DType::uint64);
  };
  const AnyField width = floor_divide(above_lowest(image.max()), kMostOtsuBins) + 1;
  const AnyField numbers = floor_divide(above_lowest(image), width).astype(DType::int32);
  const AnyField last = otsu_bin(bincount(numbers, kMostOtsuBins));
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
  const AnyField counts = bincount(stencil(bin_of, with(image), "otsu.bin")[0], nbins);
  return stencil(centre_of, with(otsu_bin(counts)), "threshold_otsu")[0];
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
  if (!centres) return otsu_bin(counts);
  const AnyField is_last = bin_numbers(counts) == otsu_bin(counts, *centres);
  return where(is_last, *centres, false).sum({.dtype = centres->dtype()});
}

}  // namespace headrace::filters
