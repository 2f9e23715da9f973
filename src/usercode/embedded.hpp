#pragma once

#include <vector>

#include "codegen/source.hpp"

namespace headrace::usercode {

/// The headers of src/usercode/prelude, each named "usercode/prelude/NAME.hpp".
const std::vector<codegen::SourceFile>& prelude_headers();

/// The headers of src/usercode/guards, each named "usercode/guards/NAME.hpp".
const std::vector<codegen::SourceFile>& guard_headers();

/// The public headers that stages may use. `kStageApiHeader` includes the rest.
const std::vector<codegen::SourceFile>& stage_api_headers();
inline constexpr const char* kStageApiHeader = "headrace/operators.hpp";

}  // namespace headrace::usercode
