#pragma once

#include <span>
#include <string>

#include "codegen/source.hpp"
#include "plan/machine.hpp"

namespace headrace::codegen {

/// Appends to `source` the stage headers that declare `type_names` (demangled C++ names), with the
/// headers and prelude they need, and names the i-th type `::headrace_types::Type<i>`, as in
/// `::headrace_types::Type0`. Throws `Error` for a type that no embedded header declares.
void append_user_code(Source& source, std::span<const std::string> type_names, plan::Target target);

}  // namespace headrace::codegen
