// How a value becomes a functor's result: as in C++, except that a float saturates.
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

/// A number that does not know yet what it initialises.
template <class From>
struct Item {
  template <class To>
  requires Takes<To, From>
  constexpr operator To() const { return converted<To>(value); }

  From value;
};

/// `return a` is rewritten to `return Items{} = a`, and `{a, b}` to `{Items{} = a, Items{} = b}`.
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

#define headrace_saturating ::headrace::guards::Items{} =
