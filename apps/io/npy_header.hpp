#pragma once

#include <string>

#include "io/array.hpp"
#include "io/file.hpp"

namespace io {

struct NpyHeader {
  std::string type;  ///< without the byte order, as "f4"
  bool big_endian = false;
  bool fortran_order = false;
  Extents shape{};
};

NpyHeader read_npy_header(Source& source);
void write_npy_header(Sink& sink, const NpyHeader& header);

}  // namespace io
