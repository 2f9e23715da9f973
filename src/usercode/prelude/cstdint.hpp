#pragma once

#include "usercode/prelude/cstddef.hpp"

// The choices are those of 64-bit Linux.
#define HEADRACE_INTEGER_PAIR(name, Base) \
  using name = signed Base;               \
  using u##name = unsigned Base;          \
  namespace std {                         \
  using ::name;                           \
  using ::u##name;                        \
  }

HEADRACE_INTEGER_PAIR(int8_t, char)
HEADRACE_INTEGER_PAIR(int16_t, short)
HEADRACE_INTEGER_PAIR(int32_t, int)
HEADRACE_INTEGER_PAIR(int64_t, long)
HEADRACE_INTEGER_PAIR(int_least8_t, char)
HEADRACE_INTEGER_PAIR(int_least16_t, short)
HEADRACE_INTEGER_PAIR(int_least32_t, int)
HEADRACE_INTEGER_PAIR(int_least64_t, long)
HEADRACE_INTEGER_PAIR(int_fast8_t, char)
HEADRACE_INTEGER_PAIR(int_fast16_t, long)
HEADRACE_INTEGER_PAIR(int_fast32_t, long)
HEADRACE_INTEGER_PAIR(int_fast64_t, long)
HEADRACE_INTEGER_PAIR(intmax_t, long)
HEADRACE_INTEGER_PAIR(intptr_t, long)
#undef HEADRACE_INTEGER_PAIR

#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807L - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
