#pragma once

#include <vector>

#include "codegen/source.hpp"

namespace headrace::codegen {

/// The headers of src/codegen/kernels, each named "codegen/kernels/NAME.hpp".
const std::vector<SourceFile>& kernel_headers();

/// The headers of src/codegen/prelude, each named "codegen/prelude/NAME.hpp".
const std::vector<SourceFile>& prelude_headers();

/// The public header "headrace/numbers.hpp".
const SourceFile& numbers_header();

}  // namespace headrace::codegen
