// The same results as division.hpp gives, for divisions that are not in the stage's own text.
#pragma once

#include "usercode/guards/division.hpp"

// What `std::divides` and `std::modulus` are rewritten to.
namespace std::headrace_guarded {

template <class T = void>
struct divides {
  constexpr T operator()(const T& a, const T& b) const { return a / headrace_by->*b; }
};
template <>
struct divides<void> {
  constexpr auto operator()(const auto& a, const auto& b) const { return a / headrace_by->*b; }
};
template <class T = void>
struct modulus {
  constexpr T operator()(const T& a, const T& b) const { return a % headrace_by->*b; }
};
template <>
struct modulus<void> {
  constexpr auto operator()(const auto& a, const auto& b) const { return a % headrace_by->*b; }
};

}  // namespace std::headrace_guarded

#ifndef __CUDACC_RTC__
namespace headrace::guards {

template <class T>
struct Division {
  T quotient;
  T rest;
};

// Within this kernel, these take the place of the C library's.
#define HEADRACE_DIV(name, T)                                    \
  [[gnu::used]] Division<T> own_##name(T a, T b) __asm__(#name); \
  Division<T> own_##name(T a, T b) { return {quotient(a, b), rest(a, b)}; }
// NOLINTBEGIN(misc-definitions-in-headers): a kernel is one unit
HEADRACE_DIV(div, int)
HEADRACE_DIV(ldiv, long)
HEADRACE_DIV(lldiv, long long)
HEADRACE_DIV(imaxdiv, long)
// NOLINTEND(misc-definitions-in-headers)
#undef HEADRACE_DIV

}  // namespace headrace::guards

// Only x86 traps. The assembler prefers a macro to the instruction of that name, unless a prefix
// such as the idle `ds` comes first. Clang is told to use the system's assembler for this.
#ifdef __x86_64__
__asm__(R"(
.macro headrace_divide op, size, quotient, rest, divisor:vararg
  cmp\size $0, \divisor
  je .Lheadrace_zero\@
  .ifc \op, idiv
    cmp\size $-1, \divisor
    jne .Lheadrace_plain\@
    neg\size \quotient
    jmp .Lheadrace_no_rest\@
  .endif
.Lheadrace_plain\@:
  ds \op\size \divisor
  jmp .Lheadrace_done\@
.Lheadrace_zero\@:
  mov\size $0, \quotient
.Lheadrace_no_rest\@:
  mov\size $0, \rest
.Lheadrace_done\@:
.endm
.macro headrace_guard op, size, quotient, rest
  .macro \op\size divisor:vararg
    headrace_divide \op, \size, \quotient, \rest, \divisor
  .endm
.endm
.irp op, div, idiv
  headrace_guard \op, b, %al, %ah
  headrace_guard \op, w, %ax, %dx
  headrace_guard \op, l, %eax, %edx
  headrace_guard \op, q, %rax, %rdx
.endr
)");
#endif
#endif
