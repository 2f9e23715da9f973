#pragma once

#include <string>
#include <string_view>

#include "codegen/source.hpp"

namespace headrace::usercode {

/// The first errors of a compiler's report on `source`. Each has a line with its place in the
/// user's text, as that compiler writes places, and then, indented, that text and any way out.
std::string summarise_report(std::string_view report, const codegen::Source& source);

}  // namespace headrace::usercode
