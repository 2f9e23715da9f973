// NumPy's .npy files: versions 1 to 3, C or Fortran order, either byte order.
#pragma once

#include <string_view>

#include "io/array.hpp"
#include "io/file.hpp"

namespace io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Converts from any boolean, integer or real type. Throws if T cannot hold a value; only `float`
/// may round.
template <class T>
Array<T> read_npy(Source& source);

/// uint8 and uint16 keep their type, and the others become `float`.
AnyArray read_any_npy(Source& source);

template <class T>
void write_npy(Sink& sink, const Array<T>& array);

}  // namespace io
