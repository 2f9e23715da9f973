// How the result of a body becomes its `dtype`: as in C++, except that a float saturates.
#pragma once

#include <headrace/numbers.hpp>

namespace headrace::guards {

/// A float, or what stands for one, such as `half`.
template <class T>
concept Real = requires(T x, void (*take)(double)) {
  take(x);
  requires detail::BuiltInNumber<decltype(+x)> && !detail::Integer<decltype(+x)>;
};

template <class To, class From>
concept Takes = requires(From x, void (*take)(To)) {
  take(x);
};

template <class To, class From>
constexpr To converted(From x) {
  if constexpr (detail::Integer<To> && Real<From>) {
    if constexpr (To(2) != To(1)) return saturate_cast<To>(+x);
  }
  return static_cast<To>(x);
}

/// The return type of a body whose result is an integer.
template <class T>
struct Saturated {
  constexpr Saturated() = default;
  template <class From>
  requires Takes<T, From>
  constexpr Saturated(From x) : value(converted<T>(x)) {}
  constexpr operator T() const { return value; }

  T value{};
};

/// The `emit` that a header's struct gets. `List` is `T` with `Saturated` integers.
template <class T, class List, class Emit>
struct Emitter {
  template <class Given>
  void operator()(const Given& item) const {
    emit(item);
  }
  void operator()(const List& item) const { emit(__builtin_bit_cast(T, item)); }

  const Emit& emit;
};

/// A number between braces, which does not know yet what it initialises.
template <class From>
struct Item {
  template <class To>
  requires Takes<To, From>
  constexpr operator To() const { return converted<To>(value); }

  From value;
};

/// `{a, b}` is rewritten to `{Items{} = a, Items{} = b}`.
struct Items {
  template <class T>
  constexpr auto operator=(T x) const {
    if constexpr (detail::Number<T>) {
      return Item<T>{x};
    } else {
      return x;
    }
  }
};

}  // namespace headrace::guards
