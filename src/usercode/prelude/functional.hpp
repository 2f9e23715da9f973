#pragma once

#include "usercode/guards/division.hpp"
#include "usercode/prelude/array.hpp"
#include "usercode/prelude/tuple.hpp"

namespace std {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define HEADRACE_OPERATOR(name, Result, op)                                          \
  template <class T = void>                                                          \
  struct name {                                                                      \
    constexpr Result operator()(const T& a, const T& b) const { return a op b; }     \
  };                                                                                 \
  template <>                                                                        \
  struct name<void> {                                                                \
    constexpr auto operator()(const auto& a, const auto& b) const { return a op b; } \
  };
// NOLINTEND(bugprone-macro-parentheses)

HEADRACE_OPERATOR(plus, T, +)
HEADRACE_OPERATOR(minus, T, -)
HEADRACE_OPERATOR(multiplies, T, *)
HEADRACE_OPERATOR(divides, T, / headrace_by->*)
HEADRACE_OPERATOR(modulus, T, % headrace_by->*)
HEADRACE_OPERATOR(bit_and, T, &)
HEADRACE_OPERATOR(bit_or, T, |)
HEADRACE_OPERATOR(bit_xor, T, ^)
HEADRACE_OPERATOR(less, bool, <)
HEADRACE_OPERATOR(greater, bool, >)
#undef HEADRACE_OPERATOR

}  // namespace std
