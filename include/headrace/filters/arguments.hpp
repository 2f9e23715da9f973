// What the filters take besides fields. Names and defaults are SciPy's.
#pragma once

#include <complex>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <headrace/any_field.hpp>
#include <headrace/error.hpp>

namespace headrace::filters {

/// An argument that a filter refuses.
class ArgumentError : public Error {
 public:
  /// Which of Python's exceptions SciPy raises for it.
  enum class Kind { runtime, value, type, axis };

  ArgumentError(Kind kind, const std::string& message) : Error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// What lies beyond the input. Only interpolation tells the last two from `constant` and `wrap`.
enum class Mode { reflect, constant, nearest, mirror, wrap, grid_constant, grid_wrap };

/// From SciPy's name, such as "grid-wrap".
Mode mode_named(std::string_view name);

/// Throws unless a list, which is known as `name`, has an entry for each axis.
void require_one_per_axis(std::size_t entries, std::size_t axes, std::string_view name);

/// One value for every filtered axis, or a list with one for each.
template <class T>
class PerAxis {
 public:
  PerAxis(T every_axis) : values_{std::move(every_axis)}, is_list_(false) {}
  PerAxis(std::initializer_list<T> list) : values_(list) {}
  PerAxis(std::vector<T> list) : values_(std::move(list)) {}

  bool is_list() const { return is_list_; }
  std::vector<T> expanded(std::size_t axes, std::string_view name) const {
    if (!is_list_) return std::vector<T>(axes, values_[0]);
    require_one_per_axis(values_.size(), axes, name);
    return values_;
  }

 private:
  std::vector<T> values_;
  bool is_list_ = true;
};

/// A small array that is known when the pipeline is built: weights, a footprint or a matrix.
struct Array {
  std::vector<int> shape;
  /// In C order.
  std::vector<double> values;
  /// Empty unless it is complex.
  std::vector<double> imaginary{};
};

/// With none, all. A negative one counts from the last.
using Axes = std::optional<std::vector<int>>;

struct Options {
  /// The result's type, instead of the input's.
  std::optional<DType> output{};
  PerAxis<Mode> mode = Mode::reflect;
  /// The value beyond the input, with `Mode::constant`.
  std::complex<double> cval = 0;
  /// A positive one moves the window towards lower indices.
  PerAxis<int> origin = 0;
  Axes axes{};
};

}  // namespace headrace::filters
