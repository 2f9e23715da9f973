#pragma once

#include <vector>

#include "codegen/source.hpp"

namespace headrace::codegen {

/// The headers of src/codegen/kernels, each named "codegen/kernels/NAME.hpp".
const std::vector<SourceFile>& kernel_headers();

/// The headers of src/codegen/prelude, each named "codegen/prelude/NAME.hpp".
const std::vector<SourceFile>& prelude_headers();

/// The headers of src/codegen/guards, each named "codegen/guards/NAME.hpp".
const std::vector<SourceFile>& guard_headers();

/// The public headers that stages may use. `kStageApiHeader` includes the rest.
const std::vector<SourceFile>& stage_api_headers();
inline constexpr const char* kStageApiHeader = "headrace/operators.hpp";

}  // namespace headrace::codegen
