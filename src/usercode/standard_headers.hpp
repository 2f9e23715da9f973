// Which standard headers the prelude stands in for.
#pragma once

#include <string>
#include <string_view>

#include "codegen/source.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// `header` is a name such as "cmath".
bool prelude_has(std::string_view header);

/// The C++ headers among them, listed for a message.
std::string prelude_summary();

/// Adds the stand-ins for `headers` to the source's prelude. Returns the lines that include them.
std::string add_prelude(codegen::Source& source, const Names& headers);

/// The line by which the source's prelude defines `macro`, if it does.
std::string prelude_definition(const codegen::Source& source, std::string_view macro);

}  // namespace headrace::usercode
