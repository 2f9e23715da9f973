#include <cmath>
#include <map>

#include <headrace/filters/rank.hpp>
#include <headrace/selection.hpp>

#include "filters/extremes.hpp"
#include "filters/large_ranks.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

/// A larger network is still fast, but takes too long to compile.
constexpr std::size_t kMostTapsOfNetwork = 81;

AnyField rank_by_network(const Bordered<>& field, const Taps& taps, int rank) {
  return filtered(field, "rank_filter", [&](const Neighbours& a) {
    std::map<int, std::vector<Expr>> by_column;
    for (const Tap& tap : taps)
      by_column[tap.offsets[a.rank() - 1]].push_back(read(a, tap.offsets));
    std::vector<std::vector<Expr>> columns;
    columns.reserve(by_column.size());
    for (auto& [offset, column] : by_column) columns.push_back(std::move(column));
    return nth_element(columns, rank);
  });
}

/// `rank_among` is given the number of values.
AnyField ranked(const AnyField& input, const Footprint& footprint, const Options& options,
                const std::function<int(int)>& rank_among) {
  require_real(input.dtype(), "the input");
  const Taps taps = taps_of(input, footprint, options);
  const auto count = static_cast<int>(taps.size());
  const int given = rank_among(count);
  const int rank = given < 0 ? given + count : given;
  if (rank < 0 || rank >= count)
    refuse(Refusal::runtime, "rank {} is not within the footprint's {} elements", given, count);
  if (rank == 0 || rank == count - 1) {
    const Footprint flat{footprint.size, footprint.mask};
    return extreme_filter(input, flat, options, rank == 0 ? Extreme::least : Extreme::greatest);
  }
  const DType own = input.dtype();
  const DType type = own == DType::boolean   ? DType::uint8
                     : detail::is_float(own) ? promote_types(own, DType::float32)
                                             : own;
  const Bordered<> field = beyond(input.astype(type), only_edge(options), options.cval);
  const auto select = taps.size() <= kMostTapsOfNetwork ? rank_by_network
                      : detail::bytes_of(type) == 1     ? rank_by_histogram
                                                        : rank_by_bisection;
  return converted(select(field, taps, rank), options.output.value_or(own));
}

}  // namespace

AnyField minimum_filter(const AnyField& input, const Footprint& footprint, const Options& options) {
  return extreme_filter(input, {footprint.size, footprint.mask}, options, Extreme::least);
}

AnyField maximum_filter(const AnyField& input, const Footprint& footprint, const Options& options) {
  return extreme_filter(input, {footprint.size, footprint.mask}, options, Extreme::greatest);
}

AnyField minimum_filter1d(const AnyField& input, int size, int axis, const Options& options) {
  return minimum_filter(input, {size}, along_axis(input, size, axis, options));
}

AnyField maximum_filter1d(const AnyField& input, int size, int axis, const Options& options) {
  return maximum_filter(input, {size}, along_axis(input, size, axis, options));
}

AnyField rank_filter(const AnyField& input, int rank, const Footprint& footprint,
                     const Options& options) {
  return ranked(input, footprint, options, [&](int /*count*/) { return rank; });
}

AnyField median_filter(const AnyField& input, const Footprint& footprint, const Options& options) {
  return ranked(input, footprint, options, [](int count) { return count / 2; });
}

AnyField percentile_filter(const AnyField& input, double percentile, const Footprint& footprint,
                           const Options& options) {
  const double share = percentile < 0 ? percentile + 100 : percentile;
  if (std::isnan(share) || share < 0 || share > 100)
    refuse(Refusal::runtime, "the percentile is {}; it may be -100 to 100", percentile);
  return ranked(input, footprint, options, [&](int count) {
    return share == 100 ? count - 1 : static_cast<int>(count * share / 100);
  });
}

}  // namespace headrace::filters
