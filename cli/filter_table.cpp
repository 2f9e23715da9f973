#include "filter_table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <headrace/filters.hpp>

namespace cli {

namespace {

namespace filters = headrace::filters;
using headrace::AnyField;
using Result = NamedFilter::Result;

constexpr double kLargestBall = 1e6;

filters::Options options_of(const FilterCall& call) {
  return {.mode = call.given.mode(filters::Mode::reflect),
          .cval = call.given.real("cval"),
          .axes = call.axes};
}

filters::Gaussian gaussian_of(const FilterArguments& given) {
  return {given.reals_per_axis("sigma"), 0, given.real("truncate", 4)};
}

/// The elements of a box that are within `radius` of its centre.
filters::Array ball_in(const std::vector<int>& sides, double radius) {
  double count = 1;
  for (const int side : sides) count *= side;
  if (std::ranges::min(sides) < 1 || count > kLargestBall)
    throw UsageError(fmt::format("a footprint has 1 to {} elements", kLargestBall));
  filters::Array ball{sides, std::vector<double>(static_cast<std::size_t>(count))};
  for (int number = 0; double& value : ball.values) {
    double squared = 0;
    int rest = number++;
    for (auto side = sides.rbegin(); side != sides.rend(); rest /= *side++)
      squared += std::pow(rest % *side - *side / 2, 2);
    value = squared <= radius * radius ? 1 : 0;
  }
  return ball;
}

std::optional<filters::Array> structure_of(const FilterCall& call) {
  const FilterArguments& given = call.given;
  if (given.has("footprint")) return given.array("footprint");
  if (given.has("size"))
    return ball_in(given.integers_per_axis("size").expanded(call.axes.size(), "--size"), HUGE_VAL);
  if (!given.has("radius")) return std::nullopt;
  const double reach = std::clamp(std::floor(given.real("radius")), -1.0, kLargestBall);
  return ball_in(std::vector(call.axes.size(), 2 * static_cast<int>(reach) + 1),
                 given.real("radius"));
}

filters::Footprint footprint_of(const FilterCall& call) {
  if (call.given.has("size")) return {.size = call.given.integers_per_axis("size")};
  return {.mask = structure_of(call)};
}

filters::BinaryOptions binary_options_of(const FilterCall& call) {
  return {.structure = structure_of(call),
          .iterations = call.given.integer("iterations", 1),
          .axes = call.axes};
}

filters::Interpolation interpolation_of(const FilterArguments& given) {
  return {.order = given.integer("order", 3),
          .mode = given.mode(filters::Mode::constant),
          .cval = given.real("cval")};
}

/// For each axis of the input: the option's value, or `neutral` where that is not filtered.
std::vector<double> along_all_axes(const FilterCall& call, const std::string& name,
                                   double neutral) {
  const auto given = call.given.reals_per_axis(name).expanded(call.axes.size(), "--" + name);
  std::vector<double> all(call.shape.size(), neutral);
  for (std::size_t i = 0; i < given.size(); ++i) all[call.axes[i]] = given[i];
  return all;
}

filters::Reals reals_of(const std::vector<double>& numbers) {
  return {numbers.begin(), numbers.end()};
}

AnyField add_derivative(const FilterCall& call, decltype(&filters::sobel) filter) {
  const int axis = call.given.integer("axis", call.axes.back());
  if (std::ranges::count(call.axes, axis) == 0) {
    throw UsageError(fmt::format("--axis is {}, but the axes to filter are {}", axis,
                                 fmt::join(call.axes, ", ")));
  }
  return filter(call.input, axis, options_of(call));
}

AnyField add_zoom(const FilterCall& call) {
  std::vector<std::optional<headrace::Size>> extents;
  for (std::size_t axis = 0; const double factor : along_all_axes(call, "by", 1)) {
    const std::int64_t extent = filters::zoomed_extent(call.shape[axis++], factor);
    extents.push_back(factor == 1 ? std::nullopt : std::optional<headrace::Size>(extent));
  }
  return filters::zoom(call.input, extents, interpolation_of(call.given),
                       call.given.has("grid-mode"));
}

AnyField add_rotation(const FilterCall& call) {
  if (call.axes.size() != 2 && call.given.has("axes")) throw UsageError("rotate takes two --axes");
  const auto [low, high] = std::minmax(call.axes.end()[-2], call.axes.back());
  const double angle = call.given.real("angle");
  std::optional<std::array<headrace::Size, 2>> extents;
  if (!call.given.has("keep-shape")) {
    const auto [rows, columns] =
        filters::rotated_extents({call.shape[low], call.shape[high]}, angle);
    extents = {{rows, columns}};
  }
  return filters::rotate(call.input, angle, {low, high}, extents, interpolation_of(call.given));
}

AnyField add_affine_transform(const FilterCall& call) {
  const filters::Array given = call.given.array("matrix");
  const auto count = static_cast<int>(call.axes.size());
  if (given.shape != std::vector{count, count})
    throw UsageError(fmt::format("--matrix needs {0} rows of {0} numbers", count));
  const int rank = call.input.rank();
  std::vector<double> matrix(rank * rank);
  for (int axis = 0; axis < rank; ++axis) matrix[axis * rank + axis] = 1;
  for (int i = 0; i < count * count; ++i)
    matrix[call.axes[i / count] * rank + call.axes[i % count]] = given.values[i];
  return filters::affine_transform(call.input, {{rank, rank}, reals_of(matrix)},
                                   reals_of(along_all_axes(call, "offset", 0)), {},
                                   interpolation_of(call.given));
}

std::vector<NamedFilter> make_filters() {
  using Call = const FilterCall&;
  const std::string border = "axes mode cval";
  const std::string window = "size|radius|footprint";
  std::vector<NamedFilter> all{
      {"gaussian_filter", Result::grey, "sigma", "truncate " + border,
       [](Call c) {
         return filters::gaussian_filter(c.input, gaussian_of(c.given), options_of(c));
       }},
      {"uniform_filter", Result::grey, "size", border,
       [](Call c) {
         return filters::uniform_filter(c.input, c.given.integers_per_axis("size"), options_of(c));
       }},
      {"laplace", Result::real, "", border,
       [](Call c) { return filters::laplace(c.input, options_of(c)); }},
      {"sobel", Result::real, "", "axis " + border,
       [](Call c) { return add_derivative(c, filters::sobel); }},
      {"prewitt", Result::real, "", "axis " + border,
       [](Call c) { return add_derivative(c, filters::prewitt); }},
      {"rank_filter", Result::grey, "rank " + window, border,
       [](Call c) {
         return filters::rank_filter(c.input, c.given.integer("rank"), footprint_of(c),
                                     options_of(c));
       }},
      {"percentile_filter", Result::grey, "percentile " + window, border,
       [](Call c) {
         return filters::percentile_filter(c.input, c.given.real("percentile"), footprint_of(c),
                                           options_of(c));
       }},
      {"binary_fill_holes", Result::mask, "", window + " axes",
       [](Call c) { return filters::binary_fill_holes(c.input, binary_options_of(c)); }},
      {"threshold_otsu", Result::threshold, "", "",
       [](Call c) { return filters::threshold_otsu(c.input); }},
      {"shift", Result::moved, "by", "order " + border,
       [](Call c) {
         return filters::shift(c.input, reals_of(along_all_axes(c, "by", 0)),
                               interpolation_of(c.given));
       }},
      {"zoom", Result::moved, "by", "order grid-mode " + border, add_zoom},
      {"rotate", Result::moved, "angle", "order keep-shape " + border, add_rotation},
      {"affine_transform", Result::moved, "matrix", "offset order " + border,
       add_affine_transform}};

  for (const auto& [name, filter] :
       {std::pair{"gaussian_laplace", &filters::gaussian_laplace},
        {"gaussian_gradient_magnitude", &filters::gaussian_gradient_magnitude}}) {
    all.push_back({name, Result::real, "sigma", "truncate " + border, [f = filter](Call c) {
                     return f(c.input, gaussian_of(c.given), options_of(c));
                   }});
  }
  for (const auto& [name, filter] :
       {std::pair{"correlate", &filters::correlate}, {"convolve", &filters::convolve}}) {
    all.push_back({name, Result::real, "weights", border, [f = filter](Call c) {
                     return f(c.input, c.given.array("weights"), options_of(c));
                   }});
  }
  for (const auto& [name, filter] : {std::pair{"median_filter", &filters::median_filter},
                                     {"minimum_filter", &filters::minimum_filter},
                                     {"maximum_filter", &filters::maximum_filter},
                                     {"grey_erosion", &filters::grey_erosion},
                                     {"grey_dilation", &filters::grey_dilation},
                                     {"grey_opening", &filters::grey_opening},
                                     {"grey_closing", &filters::grey_closing},
                                     {"morphological_gradient", &filters::morphological_gradient},
                                     {"morphological_laplace", &filters::morphological_laplace},
                                     {"white_tophat", &filters::white_tophat},
                                     {"black_tophat", &filters::black_tophat}}) {
    const Result result = filter == &filters::morphological_laplace ? Result::real : Result::grey;
    all.push_back({name, result, window, border,
                   [f = filter](Call c) { return f(c.input, footprint_of(c), options_of(c)); }});
  }
  for (const auto& [name, filter] : {std::pair{"binary_erosion", &filters::binary_erosion},
                                     {"binary_dilation", &filters::binary_dilation},
                                     {"binary_opening", &filters::binary_opening},
                                     {"binary_closing", &filters::binary_closing}}) {
    all.push_back({name, Result::mask, "", window + " iterations axes",
                   [f = filter](Call c) { return f(c.input, binary_options_of(c)); }});
  }
  std::ranges::sort(all, {}, &NamedFilter::name);
  return all;
}

}  // namespace

const std::vector<NamedFilter>& named_filters() {
  static const std::vector<NamedFilter> kFilters = make_filters();
  return kFilters;
}

const NamedFilter& filter_named(const std::string& name) {
  std::string spelt = name;
  std::ranges::replace(spelt, '-', '_');
  std::vector<std::string> names;
  for (const NamedFilter& filter : named_filters()) {
    if (filter.name == spelt || filter.name == spelt + "_filter") return filter;
    names.push_back(filter.name);
  }
  throw UsageError(fmt::format("'{}' is no filter; there are {}", name, fmt::join(names, ", ")));
}

}  // namespace cli
