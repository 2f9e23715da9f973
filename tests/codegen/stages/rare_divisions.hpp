// Divisions whose sign or operands are disguised. `x()` holds a dividend and a divisor.
#pragma once

#include <array>

#define RARE_APPLY(a, op, b) ((a)op(b))
#define RARE_FORWARD(op, a, b) RARE_APPLY(a, op, b)
#define RARE_OVER(a, b) ((a) / (b))
#define RARE_SIGNS(X) X(+) X(/) X(%)
#define RARE_OPERATOR(op)                            \
  template <class T>                                 \
  constexpr One<T>& operator op##=(One<T>& a, T b) { \
    a.n op## = b;                                    \
    return a;                                        \
  }                                                  \
  template <class T>                                 \
  constexpr One<T> operator op(One<T> a, T b) {      \
    return a op## = b;                               \
  }

namespace rare {

template <class T>
struct One {
  T n;
};
RARE_SIGNS(RARE_OPERATOR)
static_assert((One<float>{1} / 2.F).n == 0.5F && RARE_APPLY(7, -, 2) == 5);

struct __attribute__((packed)) Packed {
  char tag;
  int n;
};

struct Count {
  int n;
  constexpr operator int() const { return n; }
};
/// Its own operator comes before its conversion.
struct Halving {
  int n;
  constexpr operator int() const { return n; }
  friend constexpr int operator/(int a, Halving /*b*/) { return a / 2; }
};
static_assert(1.F / Count{2} == 0.5F && Count{1} / 2.F == 0.5F);

constexpr struct { unsigned n : 3; } kBits{2};

auto from_left(auto... all) { return (... / all); }
auto from_right(auto... all) { return (all / ...); }
auto rest(int first, auto... others) { return (first % ... % others); }

struct Forms {
  std::array<long, 14> operator()(auto x) const {
    const auto a = static_cast<int>(x()[0]);
    const auto b = static_cast<int>(x()[1]);
    Packed packed{0, a};
    packed.n /= b;
    int whole = a;
    whole /= Count{b};
    return {from_left(a, b, 1),
            from_right(a, b, 1),
            rest(a, b),
            from_left(a),
            RARE_FORWARD(/, a, b),
            (One<int>{a} / b).n,
            (One<int>{a} + (b < 0 ? 1 : b)).n,
            (One<int>{a} % b).n,
            packed.n,
            whole,
            a / Count{b},
            Count{a} / b,
            a / Halving{b},
            RARE_OVER(-8, kBits.n)};
  }
};

}  // namespace rare
