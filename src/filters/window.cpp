#include "filters/window.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

constexpr int kLongestWindow = 8001;
constexpr double kLargestWindow = 1 << 21;

double elements_of(const std::vector<int>& shape) {
  double elements = 1;
  for (const int extent : shape) elements *= extent;
  return elements;
}

void require_within_limit(const std::vector<int>& shape) {
  if (elements_of(shape) > kLargestWindow) {
    refuse(Refusal::value, "the window has {} elements; the limit is {}", elements_of(shape),
           kLargestWindow);
  }
}

}  // namespace

Bounds bounds_of(std::int64_t size, int origin) {
  if (size > kLongestWindow)
    refuse(Refusal::value, "the window is {} long; the limit is {}", size, kLongestWindow);
  const std::int64_t centre = size / 2 + origin;
  if (centre < 0 || centre >= size) {
    refuse(Refusal::value, "invalid origin {}; for a window of {} it may be {} to {}", origin, size,
           -(size / 2), (size - 1) / 2);
  }
  return {static_cast<int>(-centre), static_cast<int>(size - 1 - centre)};
}

Options along_axis(const AnyField& input, int size, int axis, Options options) {
  options.axes = {axis_of(input, axis)};
  if (size < 1) refuse(Refusal::runtime, "the filter's size is {}; it must be at least 1", size);
  bounds_of(size, options.origin.expanded(1, "origin")[0]);
  only_edge(options);
  return options;
}

std::vector<Line> lines_of(const AnyField& input, const PerAxis<int>& size,
                           const Options& options) {
  const std::vector<int> axes = axes_of(input, options.axes);
  const std::vector<int> sizes = size.expanded(axes.size(), "size");
  const std::vector<int> origins = options.origin.expanded(axes.size(), "origin");
  const std::vector<Mode> modes = options.mode.expanded(axes.size(), "mode");
  std::vector<Line> lines;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (sizes[index] > 1)
      lines.push_back(
          {axes[index], bounds_of(sizes[index], origins[index]), edge_of(modes[index])});
  }
  return lines;
}

Taps taps_of(const Line& line) {
  Taps taps;
  for (int offset = line.bounds.low; offset <= line.bounds.high; ++offset)
    taps.emplace_back().offsets[line.axis] = offset;
  return taps;
}

void require_whole(const Array& array, std::string_view name) {
  const auto count = static_cast<double>(array.values.size());
  if (std::ranges::any_of(array.shape, [](int extent) { return extent < 0; }) ||
      elements_of(array.shape) != count ||
      (!array.imaginary.empty() && array.imaginary.size() != array.values.size()))
    refuse(Refusal::value, "the {} values of {} do not fill its shape", count, name);
}

Taps taps_of(const AnyField& input, const Array& array, const Options& options,
             std::string_view name) {
  std::vector<int> axes = axes_of(input, options.axes);
  require_whole(array, name);
  if (array.shape.size() != axes.size()) {
    refuse(Refusal::runtime, "{} has {} axes, but {} are filtered", name, array.shape.size(),
           axes.size());
  }
  if (array.values.empty()) refuse(Refusal::runtime, "{} must not be empty", name);
  require_within_limit(array.shape);
  // As in SciPy, origins follow the order of `axes` only if some axis is left out.
  if (std::ssize(axes) == input.rank()) std::ranges::sort(axes);
  Offsets origins{};
  for (std::size_t index = 0; const int origin : options.origin.expanded(axes.size(), "origin"))
    origins[axes[index++]] = origin;
  std::ranges::sort(axes);

  Taps taps(1);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const auto [low, high] = bounds_of(array.shape[index], origins[axes[index]]);
    Taps longer;
    for (Tap tap : taps) {
      for (int& offset = tap.offsets[axes[index]] = low; offset <= high; ++offset)
        longer.push_back(tap);
    }
    taps = std::move(longer);
  }
  for (std::size_t index = 0; index < taps.size(); ++index)
    taps[index].weight = {array.values[index],
                          array.imaginary.empty() ? 0 : array.imaginary[index]};
  return taps;
}

Taps taps_of(const AnyField& input, const Footprint& footprint, const Options& options) {
  if (footprint.mask) return without_zeros(taps_of(input, *footprint.mask, options, "footprint"));
  if (!footprint.size) refuse(Refusal::runtime, "neither a footprint nor a size is given");
  const std::vector<int> shape =
      footprint.size->expanded(axes_of(input, options.axes).size(), "size");
  for (const int size : shape) {
    if (size < 0) refuse(Refusal::value, "a size is {}; it may not be negative", size);
  }
  require_within_limit(shape);
  const auto count = static_cast<std::size_t>(elements_of(shape));
  return taps_of(input, Array{shape, std::vector(count, 1.0)}, options, "the window");
}

Taps without_zeros(Taps taps) {
  std::erase_if(taps, [](const Tap& tap) { return tap.weight == 0.0; });
  return taps;
}

Taps reflected(Taps taps) {
  std::ranges::reverse(taps);
  for (Tap& tap : taps) {
    for (int& offset : tap.offsets) offset = -offset;
  }
  return taps;
}

std::vector<Bounds> bounds_of(const Taps& taps, int rank) {
  std::vector<Bounds> bounds;
  for (int axis = 0; axis < rank; ++axis) {
    Bounds& own = bounds.emplace_back(taps[0].offsets[axis], taps[0].offsets[axis]);
    for (const Tap& tap : taps)
      own = {std::min(own.low, tap.offsets[axis]), std::max(own.high, tap.offsets[axis])};
  }
  return bounds;
}

bool is_box(const Taps& taps) {
  if (taps.empty()) return false;
  std::int64_t cells = 1;
  for (const auto [low, high] : bounds_of(taps, Offsets().size())) cells *= high - low + 1;
  return cells == std::ssize(taps);
}

Expr read(const Neighbours& field, const Offsets& offsets) {
  return field(std::span(offsets).first(field.rank()));
}

Edge only_edge(const Options& options) {
  if (options.mode.is_list())
    refuse(Refusal::runtime, "a sequence of modes is not supported by this filter or footprint");
  return edge_of(options.mode.expanded(1, "mode")[0]);
}

bool holds(DType dtype, std::complex<double> value) {
  const double size = std::abs(value);
  if (detail::part_of(dtype) == DType::float64) return true;
  if (detail::part_of(dtype) == DType::float32)
    return !std::isfinite(size) || size <= std::numeric_limits<float>::max();
  if (detail::is_float(dtype)) return value == 0.0;
  const int bits = dtype == DType::boolean ? 1 : 8 * detail::bytes_of(dtype);
  const double lowest = detail::is_signed(dtype) ? -std::ldexp(1, bits - 1) : 0;
  const double real = value.real();
  return real == std::floor(real) && real >= lowest && real < lowest + std::ldexp(1, bits);
}

Bordered<> beyond(const AnyField& field, Edge edge, std::complex<double> cval) {
  if (edge != Edge::constant) return {field, edge};
  const bool is_complex = detail::is_complex(field.dtype());
  if (cval.imag() != 0 && !is_complex)
    refuse(Refusal::type, "cval is complex, but the input is not");
  return {field, edge, converted(is_complex ? Expr(cval) : Expr(cval.real()), field.dtype())};
}

Bordered<> beyond(const AnyField& field, Edge edge, std::complex<double> cval, DType wider) {
  const bool will_do = edge != Edge::constant || holds(field.dtype(), cval);
  return beyond(will_do ? field : field.astype(wider), edge, cval);
}

AnyField filtered(const Bordered<>& field, const std::string& name,
                  const std::function<Expr(const Neighbours&)>& formula) {
  return stencil([&](auto given) { return std::vector{formula(given[0])}; }, {field}, name)[0];
}

}  // namespace headrace::filters
