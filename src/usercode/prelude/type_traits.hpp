#pragma once

#include "usercode/prelude/cstdint.hpp"

namespace std {

template <class T, T Value>
struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = Value;
  constexpr operator T() const { return Value; }
  constexpr T operator()() const { return Value; }
};
template <bool Value>
using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...>
using void_t = void;
template <class T>
T&& declval();
constexpr bool is_constant_evaluated() { return __builtin_is_constant_evaluated(); }

template <class T>
struct type_identity {
  using type = T;
};
template <class T>
using type_identity_t = typename type_identity<T>::type;

template <bool, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> : type_identity<T> {};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool, class T, class>
struct conditional : type_identity<T> {};
template <class T, class F>
struct conditional<false, T, F> : type_identity<F> {};
template <bool Condition, class T, class F>
using conditional_t = typename conditional<Condition, T, F>::type;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define HEADRACE_TRANSFORM(name, ...)          \
  template <class T>                           \
  struct name : type_identity<__VA_ARGS__> {}; \
  template <class T>                           \
  using name##_t = typename name<T>::type;
#define HEADRACE_CASE(name, From, To) \
  template <class T>                  \
  struct name<From> : type_identity<To> {};
#define HEADRACE_PREDICATE(name, ...)           \
  template <class T>                            \
  inline constexpr bool name##_v = __VA_ARGS__; \
  template <class T>                            \
  struct name : bool_constant<name##_v<T>> {};
// NOLINTEND(bugprone-macro-parentheses)

HEADRACE_TRANSFORM(remove_const, T)
HEADRACE_CASE(remove_const, const T, T)
HEADRACE_TRANSFORM(remove_volatile, T)
HEADRACE_CASE(remove_volatile, volatile T, T)
HEADRACE_TRANSFORM(remove_reference, T)
HEADRACE_CASE(remove_reference, T&, T)
HEADRACE_CASE(remove_reference, T&&, T)
HEADRACE_TRANSFORM(remove_pointer, T)
HEADRACE_CASE(remove_pointer, T*, T)
HEADRACE_CASE(remove_pointer, T* const, T)
HEADRACE_TRANSFORM(add_const, const T)
HEADRACE_TRANSFORM(remove_cv, remove_const_t<remove_volatile_t<T>>)
HEADRACE_TRANSFORM(remove_cvref, remove_cv_t<remove_reference_t<T>>)
HEADRACE_TRANSFORM(underlying_type, __underlying_type(T))

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;
template <class A, class B>
struct is_same : bool_constant<is_same_v<A, B>> {};

namespace prelude {

template <class T, class... Choices>
inline constexpr bool kIsAnyOf = (is_same_v<remove_cv_t<T>, Choices> || ...);

template <class T>
type_identity<T> by_value(T);

template <class T, class Char, class Short, class Int, class Long, class LongLong>
using SameRank = conditional_t<
    sizeof(T) == 1, Char,
    conditional_t<
        sizeof(T) == 2, Short,
        conditional_t<sizeof(T) == 4, Int,
                      conditional_t<kIsAnyOf<T, long long, unsigned long long>, LongLong, Long>>>>;

}  // namespace prelude

HEADRACE_TRANSFORM(decay, typename decltype(prelude::by_value(declval<T>()))::type)
HEADRACE_TRANSFORM(make_signed, prelude::SameRank<T, signed char, short, int, long, long long>)
HEADRACE_TRANSFORM(make_unsigned, prelude::SameRank<T, unsigned char, unsigned short, unsigned,
                                                    unsigned long, unsigned long long>)

HEADRACE_PREDICATE(is_void, prelude::kIsAnyOf<T, void>)
HEADRACE_PREDICATE(is_floating_point, prelude::kIsAnyOf<T, float, double, long double>)
HEADRACE_PREDICATE(is_integral,
                   prelude::kIsAnyOf<T, bool, char, signed char, unsigned char, wchar_t, char8_t,
                                     char16_t, char32_t, short, unsigned short, int, unsigned, long,
                                     unsigned long, long long, unsigned long long>)
HEADRACE_PREDICATE(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
HEADRACE_PREDICATE(is_signed, is_floating_point_v<T> ||
                                  prelude::kIsAnyOf<T, signed char, short, int, long, long long,
                                                    conditional_t<(char(-1) < 0), char, int>,
                                                    conditional_t<(wchar_t(-1) < 0), wchar_t, int>>)
HEADRACE_PREDICATE(is_unsigned, is_arithmetic_v<T> && !is_signed_v<T>)
HEADRACE_PREDICATE(is_const, !is_same_v<T, remove_const_t<T>>)
HEADRACE_PREDICATE(is_reference, !is_same_v<T, remove_reference_t<T>>)
HEADRACE_PREDICATE(is_pointer, !is_same_v<T, remove_pointer_t<T>>)
HEADRACE_PREDICATE(is_enum, __is_enum(T))
HEADRACE_PREDICATE(is_class, __is_class(T))
HEADRACE_PREDICATE(is_empty, __is_empty(T))
HEADRACE_PREDICATE(is_scalar, is_arithmetic_v<T> || is_enum_v<T> || is_pointer_v<T>)
HEADRACE_PREDICATE(is_standard_layout, __is_standard_layout(T))
HEADRACE_PREDICATE(is_trivial, __is_trivial(T))
HEADRACE_PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
HEADRACE_PREDICATE(is_default_constructible, __is_constructible(T))
#undef HEADRACE_TRANSFORM
#undef HEADRACE_CASE
#undef HEADRACE_PREDICATE

template <class From, class To>
inline constexpr bool is_convertible_v = __is_convertible_to(From, To);
template <class From, class To>
struct is_convertible : bool_constant<is_convertible_v<From, To>> {};
template <class Base, class Derived>
inline constexpr bool is_base_of_v = __is_base_of(Base, Derived);
template <class Base, class Derived>
struct is_base_of : bool_constant<is_base_of_v<Base, Derived>> {};
template <class T, class... Arguments>
inline constexpr bool is_constructible_v = __is_constructible(T, Arguments...);

template <class T, class... Rest>
struct common_type : decay<T> {};
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...>
    : common_type<decltype(true ? declval<A>() : declval<B>()), Rest...> {};
template <class... Types>
using common_type_t = typename common_type<Types...>::type;

template <class F, class... Arguments>
using invoke_result_t = decltype(declval<F>()(declval<Arguments>()...));
template <class F, class... Arguments>
inline constexpr bool is_invocable_v = requires {
  typename invoke_result_t<F, Arguments...>;
};

// From <concepts>, which most of libstdc++ includes.
template <class A, class B>
concept same_as = is_same_v<A, B>;
template <class From, class To>
concept convertible_to = is_convertible_v<From, To>;
template <class T>
concept integral = is_integral_v<T>;
template <class T>
concept signed_integral = integral<T> && is_signed_v<T>;
template <class T>
concept unsigned_integral = integral<T> && is_unsigned_v<T>;
template <class T>
concept floating_point = is_floating_point_v<T>;
template <class F, class... Arguments>
concept invocable = is_invocable_v<F, Arguments...>;

}  // namespace std
