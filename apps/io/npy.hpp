// NumPy's .npy files: versions 1 to 3, C or Fortran order, either byte order.
#pragma once

#include <string_view>

#include "io/array.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "io/team.hpp"

namespace io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Converts from any boolean, integer or real type. Throws if T cannot hold a value; only `float`
/// may round. Each process of a team gets its block, and reads no more of a plain file in C order.
template <class T>
Array<T> read_npy(Source& source, Team* team = nullptr);

Image read_any_npy(Source& source);

void write_npy(Sink& sink, const FileArray& samples);
/// Each process of a team writes its block.
template <class T>
void write_npy(const std::string& path, const Array<T>& array, Team* team);

}  // namespace io
