// Has glibc declare the vector forms of <cmath>, which it otherwise does only for builds that give
// up NaN and infinity too. They are within 4 units in the last place, so `exact` leaves them out.
#pragma once

#if defined(HEADRACE_VECTOR_MATH) && !defined(__clang__) && __has_include(<bits/math-vector.h>)
#include <features.h>
#define _MATH_H
#define __FAST_MATH__
#include <bits/math-vector.h>
#undef __FAST_MATH__
#undef _MATH_H
#endif
