#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/source.hpp"
#include "plan/machine.hpp"

namespace headrace::usercode {

/// Appends to `source` the stage headers that declare `type_names` (demangled C++ names), with the
/// headers and prelude they need, and names the i-th type `::headrace_types::Type<i>`, as in
/// `::headrace_types::Type0`. Throws `Error` for a type that no embedded header declares.
/// They must include the real types that functors read, or results will not saturate.
/// `own` is a further header, given at run time, which comes last and may declare types too.
void append_user_code(codegen::Source& source, std::span<const std::string> type_names,
                      plan::Target target,
                      const std::optional<codegen::SourceFile>& own = std::nullopt);

/// The texts of the stage headers behind a type, without the guards that a kernel gets.
std::vector<std::string> stage_header_texts(const std::string& type_name);

/// Whether a kernel's guards may change what a functor gives. Its type comes first, then those of
/// the elements that it reads. False if it has no embedded header.
bool is_guarded(std::span<const std::string> type_names);

/// A line that stops the compile unless `alias` is laid out as the host's `type_name` is.
std::string require_layout(const std::string& alias, const std::string& type_name, std::size_t size,
                           std::size_t alignment);

}  // namespace headrace::usercode
