#pragma once

#include <vector>

#include "codegen/source.hpp"

namespace headrace::codegen {

/// The headers of src/codegen/kernels, each named "codegen/kernels/NAME.hpp".
const std::vector<SourceFile>& kernel_headers();

}  // namespace headrace::codegen
