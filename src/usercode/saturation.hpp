// Finds where a functor's result is converted, for the guard of guards/saturation.hpp.
#pragma once

#include <set>

#include "usercode/structs.hpp"
#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// The macro that is put before a value, so that a float saturates where it becomes an integer.
inline constexpr std::string_view kSaturating = "headrace_saturating";

/// Whether a float may come of this token: a literal, a type or a standard header.
bool is_real(Token token);

/// The start of each value, and of each item of a list, that a call operator or an `identity`
/// returns or emits, unless it is plain that no float becomes an integer there. `files` are a
/// unit's.
std::set<const char*> find_conversions(std::span<const Lexed* const> files, const Structs& structs);

}  // namespace headrace::usercode
