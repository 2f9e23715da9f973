// The types of numbers in files.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include "io/array.hpp"

namespace io {

struct StoredType {
  /// NumPy's, as "u2" or "f8".
  std::string_view code;
  std::size_t size;
  /// From this machine's byte order.
  double (*load)(const char* bytes);
  /// Of floats, for bools and halves.
  FileArray (*make_array)(const Extents& shape);
};

/// Throws if it is not a boolean, an integer or a real of up to 64 bits.
const StoredType& stored_type(std::string_view code);

/// As in `StoredType`.
template <class T>
std::string code_of() {
  const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  return kind + std::to_string(sizeof(T));
}

[[noreturn]] void fail_to_fit(double value, const std::string& place, std::string_view type);

/// Throws if T cannot hold the value; only `float` may round.
template <class T>
void store(Array<T>& array, std::size_t index, double value) {
  constexpr double kMost = std::numeric_limits<T>::max();
  const bool fits = std::is_integral_v<T>
                        ? value >= 0 && value <= kMost && value == std::trunc(value)
                        : std::abs(value) <= kMost || !std::isfinite(value);
  if (!fits) {
    fail_to_fit(value, array.block().describe_index(index),
                (std::is_integral_v<T> ? "uint" : "float") + std::to_string(8 * sizeof(T)));
  }
  array.data()[index] = static_cast<T>(value);
}

/// Other types become `float`. Throws as `store` does.
AnyArray to_common_type(FileArray samples);
FileArray to_file_array(AnyArray samples);

}  // namespace io
