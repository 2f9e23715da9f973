// Integer division that has a result for all operands, as NumPy's has. ../division.cpp rewrites
//   a / b  to  a / headrace_by->*b  or  a % headrace_by / b,
//   a /= b  to  a /= headrace_by = b.
// The guard wraps an integer, and lets all else through.
#pragma once

namespace headrace::guards {

template <class T>
inline constexpr bool kIsObject = __is_class(T) || __is_union(T);
template <class T>
inline constexpr bool kIsObject<T&> = kIsObject<T>;

template <class T>
concept Object = kIsObject<T>;
template <class T>
concept Scalar = !kIsObject<T>;
/// An integer or an unscoped enumeration.
template <class T>
concept Whole = Scalar<T> && requires(T x, void (*take)(long)) {
  take(x);
  ~+x;
};

template <class T>
struct Held {
  T value;
  constexpr operator T() const { return value; }
  void headrace_is_held() const {}
};
/// Our operators for objects take the base, so that the object's own are never ambiguous with them.
template <class T>
struct Operand : Held<T> {};

template <class T>
concept UsersObject = Object<T> && !requires(T x) {
  x.headrace_is_held();
};

// Scalars go by value: a bit-field, or a constant that a lambda has not captured, has no address.
template <Scalar T>
constexpr auto guard(T x) {
  if constexpr (Whole<T>) {
    return Operand<T>{{x}};
  } else {
    return x;
  }
}

struct By {
  constexpr auto operator->*(Scalar auto x) const { return guard(x); }
  constexpr auto operator=(Scalar auto x) const { return guard(x); }
  template <Object T>
  constexpr T&& operator->*(T&& x) const {
    return static_cast<T&&>(x);
  }
  template <Object T>
  constexpr T&& operator=(T&& x) const {
    return static_cast<T&&>(x);
  }
};
constexpr auto operator%(Scalar auto x, By /*by*/) { return guard(x); }
template <Object T>
constexpr T&& operator%(T&& x, By /*by*/) {
  return static_cast<T&&>(x);
}

template <class T>
constexpr bool can_divide_by(T b) {
  return b != 0 && (T(-1) > 0 || b != T(-1));
}
template <class T>
constexpr T quotient(T a, T b) {
  return can_divide_by(b) ? a / b : b == 0 ? 0 : static_cast<T>(0ULL - a);
}
template <class T>
constexpr T rest(T a, T b) {
  return can_divide_by(b) ? a % b : 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define HEADRACE_DIVISION(op, assign, total)                                                   \
  template <class A, class B>                                                                  \
  constexpr auto operator op(Operand<A> a, Operand<B> b) {                                     \
    if constexpr (requires { operator op(a.value, b.value); }) { /* of an enumeration */       \
      return a.value op b.value;                                                               \
    } else {                                                                                   \
      return total<decltype(a.value op b.value)>(a.value, b.value);                            \
    }                                                                                          \
  }                                                                                            \
  template <Whole A, class B>                                                                  \
  constexpr auto operator op(A a, Operand<B> b) {                                              \
    return guard(a) op b;                                                                      \
  }                                                                                            \
  template <class A, Whole B>                                                                  \
  constexpr auto operator op(Operand<A> a, B b) {                                              \
    return a op guard(b);                                                                      \
  }                                                                                            \
  template <UsersObject A, class B>                                                            \
  constexpr auto operator op(A&& a, Held<B> b)->decltype(static_cast<A&&>(a) op b.value) {     \
    return static_cast<A&&>(a) op b.value;                                                     \
  }                                                                                            \
  template <class A, UsersObject B>                                                            \
  constexpr auto operator op(Held<A> a, B&& b)->decltype(a.value op static_cast<B&&>(b)) {     \
    return a.value op static_cast<B&&>(b);                                                     \
  }                                                                                            \
  template <Whole A, class B>                                                                  \
  requires(!__is_enum(A)) constexpr A& operator assign(A& a, Operand<B> b) {                   \
    return a = static_cast<A>(a op b);                                                         \
  }                                                                                            \
  template <UsersObject A, class B>                                                            \
  constexpr auto operator assign(A&& a, Held<B> b)->decltype(static_cast<A&&>(a) assign B{}) { \
    return static_cast<A&&>(a) assign B{b.value};                                              \
  }                                                                                            \
  /* For a bit-field: `s.x = +s.x % headrace_by /= b`. */                                      \
  template <class A>                                                                           \
  constexpr auto operator assign(Operand<A>&& a, Scalar auto b) {                              \
    return a op b;                                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEADRACE_DIVISION(/, /=, quotient)
HEADRACE_DIVISION(%, %=, rest)
#undef HEADRACE_DIVISION

}  // namespace headrace::guards

// A temporary, as device code cannot refer to a global.
#define headrace_by (::headrace::guards::By{})
// Beside a bit-field, whose promotion GCC misses in a template unless the expression is dependent.
#define headrace_late_by ([] { return headrace_by; }())
