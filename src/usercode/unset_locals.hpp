#pragma once

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// The places where a local number is certainly read before it is set. GCC and NVRTC see that only
/// outside loops, so they miss the usual case: a sum or a maximum that starts from nothing.
/// `in_macros` are the names that a macro may set unseen.
Tokens find_unset_reads(const Lexed& file, const Names& in_macros);

/// Each `x` of a `(void)x;` that was declared without a value.
Tokens find_discarded_locals(TokenSpan code);

}  // namespace headrace::usercode
