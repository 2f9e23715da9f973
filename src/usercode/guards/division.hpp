// Integer division that has a result for all operands, as NumPy's has. ../division.cpp rewrites
//   a / b  to  a / headrace_by->*b  or  a % headrace_by / b,
//   a /= b  to  a /= headrace_by = b.
// The guard wraps an integer, or an object that converts to one, and lets all else through.
// With HEADRACE_QUICK_DIVISION it wraps a float too, for a quotient that has no branch.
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
template <class T>
concept Counts = requires(T x, void (*take)(long)) {
  take(x);
  ~+x;
};
/// An integer or an unscoped enumeration.
template <class T>
concept Whole = Scalar<T> && Counts<T>;

template <class T>
inline constexpr bool kIsQuick = false;
#ifdef HEADRACE_QUICK_DIVISION
template <>
inline constexpr bool kIsQuick<float> = true;
#endif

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

template <class T>
constexpr auto guard(T x) {
  return Operand<T>{{x}};
}

/// `kWhole` guards no float.
enum class Mode { kGuard, kWhole, kPass, kRefuse };

template <Mode M>
struct By {
  // Scalars go by value: a bit-field, or a constant that a lambda has not captured, has no address.
  template <Scalar T>
  constexpr auto operator->*(T x) const {
    if constexpr (wraps<T>()) {
      return guard(x);
    } else {
      return x;
    }
  }
  template <Object T>
  constexpr decltype(auto) operator->*(T&& x) const {
    if constexpr (UsersObject<T> && wraps<T&>()) {
      return guard<T&>(x);
    } else {
      return static_cast<T&&>(x);
    }
  }
  constexpr auto operator=(Scalar auto x) const { return *this->*x; }
  template <Object T>
  constexpr decltype(auto) operator=(T&& x) const {
    return *this->*static_cast<T&&>(x);
  }

  template <class T>
  static constexpr bool wraps() {
    static_assert(M != Mode::kRefuse || !Counts<T>,
                  "this integer division cannot be guarded against 0: write a = a / b");
    return M == Mode::kGuard ? Counts<T> || kIsQuick<T> : M == Mode::kWhole && Counts<T>;
  }
};
template <Mode M>
constexpr auto operator%(Scalar auto x, By<M> by) {
  return by->*x;
}
template <Object T, Mode M>
constexpr decltype(auto) operator%(T&& x, By<M> by) {
  return by->*static_cast<T&&>(x);
}

template <class T>
constexpr T plain(T x) {
  return x;
}
template <class T>
constexpr auto plain(Operand<T> x) {
  return x.value;
}

/// For a packed member: `s.x = copy_of(s.x).get() /= headrace_by = b`.
template <class T>
struct Copy {
  T value;
  constexpr T& get() { return value; }
};
template <class T>
constexpr Copy<T> copy_of(T x) {
  return {x};
}

template <class T>
constexpr bool can_divide_by(T b) {
  return b != 0 && (T(-1) > 0 || b != T(-1));
}
template <class T>
constexpr T quotient(T a, T b) {
  return can_divide_by(b) ? a / b : b == 0 ? 0 : static_cast<T>(0ULL - a);
}
#ifdef __CUDACC_RTC__
/// A GPU's own division branches to a slow routine for a dividend that is 0 or tiny, as in most of
/// a field that starts from rest. This is Markstein's, with the same rounding above that.
inline float quick_quotient(float a, float b) {
  const float size = fabsf(b);
  const float scale = size < 0x1p-64F ? 0x1p64F : size > 0x1p126F ? 0.25F : 1.0F;
  a = __fmul_rn(a, scale);
  b = __fmul_rn(b, scale);
  float inverse = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  inverse = __fmaf_rn(inverse, fminf(__fmaf_rn(-b, inverse, 1.0F), 1.0F), inverse);
  const float rough = __fmul_rn(a, inverse);
  const float fine = __fmaf_rn(__fmaf_rn(-b, rough, a), inverse, rough);
  return fabsf(fine) > 0 ? fine : rough;
}
#endif
template <>
constexpr float quotient(float a, float b) {
#ifdef __CUDACC_RTC__
  if (!__builtin_is_constant_evaluated()) return quick_quotient(a, b);
#endif
  return a / b;
}
template <class T>
constexpr T rest(T a, T b) {
  return can_divide_by(b) ? a % b : 0;
}

/// Whether C++ would divide them as integers, or as floats that we divide ourselves.
template <class A, class B>
concept Ours = (Counts<A&> && Counts<B&>) || (Scalar<A> && Scalar<B> && requires(A a, B b) {
                 requires kIsQuick<decltype(a / b)> && kIsQuick<decltype(+b)>;
               });

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define HEADRACE_DIVISION(op, assign, total)                                                      \
  template <class A, class B>                                                                     \
  constexpr decltype(auto) total##_of(A&& a, B&& b) {                                             \
    if constexpr (                                                                                \
        !Ours<A, B> || requires { operator op(a, b); } || requires { a.operator op(b); }) {       \
      return static_cast<A&&>(a) op static_cast<B&&>(b);                                          \
    } else {                                                                                      \
      return total<decltype(a op b)>(a, b);                                                       \
    }                                                                                             \
  }                                                                                               \
  template <class A, class B>                                                                     \
  constexpr auto operator op(Operand<A> a, Operand<B> b) {                                        \
    return total##_of(a.value, b.value);                                                          \
  }                                                                                               \
  template <Scalar A, class B>                                                                    \
  requires(Ours<A, B> || Counts<A> || Object<B>) constexpr auto operator op(A a, Operand<B> b) {  \
    return total##_of(a, b.value);                                                                \
  }                                                                                               \
  template <class A, Scalar B>                                                                    \
  requires(Ours<A, B> || Counts<B> || Object<A>) constexpr auto operator op(Operand<A> a, B b) {  \
    return total##_of(a.value, b);                                                                \
  }                                                                                               \
  template <UsersObject A, class B>                                                               \
  constexpr auto operator op(A&& a, Held<B> b)->decltype(static_cast<A&&>(a) op b.value) {        \
    return total##_of(static_cast<A&&>(a), b.value);                                              \
  }                                                                                               \
  template <class A, UsersObject B>                                                               \
  constexpr auto operator op(Held<A> a, B&& b)->decltype(a.value op static_cast<B&&>(b)) {        \
    return total##_of(a.value, static_cast<B&&>(b));                                              \
  }                                                                                               \
  template <Scalar A, class B>                                                                    \
  requires(!__is_enum(A) && (Ours<A, B> || Counts<A> || Object<B>)) constexpr A& operator assign( \
      A& a, Operand<B> b) {                                                                       \
    return a = static_cast<A>(total##_of(a, b.value));                                            \
  }                                                                                               \
  template <UsersObject A, class B>                                                               \
  constexpr auto operator assign(A&& a, Held<B> b)                                                \
      ->decltype(static_cast<A&&>(a) assign B(b.value)) {                                         \
    return static_cast<A&&>(a) assign B(b.value);                                                 \
  }                                                                                               \
  /* For a bit-field: `s.x = +s.x % headrace_by /= b`. */                                         \
  template <class A, class B>                                                                     \
  constexpr auto operator assign(Operand<A>&& a, B b) {                                           \
    return total##_of(a.value, b);                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEADRACE_DIVISION(/, /=, quotient)
HEADRACE_DIVISION(%, %=, rest)
#undef HEADRACE_DIVISION

}  // namespace headrace::guards

// Temporaries, as device code cannot refer to a global.
#define headrace_by (::headrace::guards::By<::headrace::guards::Mode::kGuard>{})
#define headrace_by_whole (::headrace::guards::By<::headrace::guards::Mode::kWhole>{})
#define headrace_refuse (::headrace::guards::By<::headrace::guards::Mode::kRefuse>{})
// For a macro's parameter, which may stand for another operator too.
#define headrace_by_for(sign)                                    \
  (::headrace::guards::By < (sign)[0] == '/' || (sign)[0] == '%' \
       ? ::headrace::guards::Mode::kGuard                        \
       : ::headrace::guards::Mode::kPass > {})
// What is added to a text is a macro's argument, so its parentheses must pair.
#define headrace_open (
#define headrace_close )
