// Where a filter's window lies about an element, and what it finds beyond the input.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <vector>

#include <headrace/filters/rank.hpp>

namespace headrace::filters {

/// A formula with more taps would take too long to compile, so such a window takes a loop.
inline constexpr int kMostUnrolledTaps = 128;

/// From the input's first axis.
using Offsets = std::array<int, 4>;

struct Tap {
  Offsets offsets;
  std::complex<double> weight = 1;
};
/// In C order.
using Taps = std::vector<Tap>;

/// A window along one axis.
struct Line {
  int axis;
  Bounds bounds;
  Edge edge;
};

Bounds bounds_of(std::int64_t size, int origin);
/// The size of a one-dimensional filter, and its options as those of a box.
Options along_axis(const AnyField& input, int size, int axis, Options options);
/// Of a box. Axes with a size below 2 are left out.
std::vector<Line> lines_of(const AnyField& input, const PerAxis<int>& size, const Options& options);
Taps taps_of(const Line& line);
/// Refuses an array whose values do not fill its shape. `name` is the argument's.
void require_whole(const Array& array, std::string_view name);
/// One for each element, also if it is 0. The array's axes are those that are filtered, in the
/// input's order.
Taps taps_of(const AnyField& input, const Array& array, const Options& options,
             std::string_view name);
/// Of a size or a mask.
Taps taps_of(const AnyField& input, const Footprint& footprint, const Options& options);
Taps without_zeros(Taps taps);
/// Through the centre.
Taps reflected(Taps taps);

/// By axis. There is at least one tap.
std::vector<Bounds> bounds_of(const Taps& taps, int rank);
bool is_box(const Taps& taps);

Expr read(const Neighbours& field, const Offsets& offsets);

/// Refuses a list of modes.
Edge only_edge(const Options& options);
/// Whether the type has that value; a float may round it.
bool holds(DType dtype, std::complex<double> value);
/// With `cval` converted to its type, as C would.
Bordered<> beyond(const AnyField& field, Edge edge, std::complex<double> cval);
/// The same, but a field that does not hold `cval` is first converted to `wider`.
Bordered<> beyond(const AnyField& field, Edge edge, std::complex<double> cval, DType wider);

/// A stage of one field and one result.
AnyField filtered(const Bordered<>& field, const std::string& name,
                  const std::function<Expr(const Neighbours&)>& formula);

}  // namespace headrace::filters
