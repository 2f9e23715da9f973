#pragma once

#include "usercode/prelude/utility.hpp"

namespace std {
namespace prelude {

template <size_t I, class T>
struct Leaf {
  T value{};
};

// As in libstdc++, the last element lies first in memory.
template <size_t I, class... Types>
struct Leaves {};
template <size_t I, class Head, class... Tail>
struct Leaves<I, Head, Tail...> : Leaves<I + 1, Tail...>, Leaf<I, Head> {
  constexpr Leaves() = default;
  template <class First, class... Rest>
  constexpr Leaves(true_type tag, First&& first, Rest&&... rest)
      : Leaves<I + 1, Tail...>(tag, std::forward<Rest>(rest)...),
        Leaf<I, Head>{static_cast<Head>(std::forward<First>(first))} {}
};
template <size_t I>
struct Leaves<I> {
  constexpr Leaves() = default;
  constexpr explicit Leaves(true_type /*tag*/) {}
};

template <size_t I, class T>
type_identity<T> leaf_type(const Leaf<I, T>&);

template <class T>
using IndicesOf = make_index_sequence<tuple_size_v<remove_cvref_t<T>>>;

struct Ignore {
  constexpr const Ignore& operator=(const auto& /*value*/) const { return *this; }
};

}  // namespace prelude

template <class... Types>
class tuple;

template <class... Types>
struct tuple_size<tuple<Types...>> : integral_constant<size_t, sizeof...(Types)> {};
template <size_t I, class... Types>
struct tuple_element<I, tuple<Types...>>
    : decltype(prelude::leaf_type<I>(declval<tuple<Types...>>())) {};

template <size_t I, class T>
constexpr T& get(prelude::Leaf<I, T>& leaf) {
  return leaf.value;
}
template <size_t I, class T>
constexpr const T& get(const prelude::Leaf<I, T>& leaf) {
  return leaf.value;
}
template <size_t I, class T>
constexpr T&& get(prelude::Leaf<I, T>&& leaf) {
  return static_cast<T&&>(leaf.value);
}

template <class F, class Tuple>
constexpr decltype(auto) apply(F&& function, Tuple&& arguments) {
  return [&]<size_t... I>(index_sequence<I...>)->decltype(auto) {
    return function(get<I>(std::forward<Tuple>(arguments))...);
  }
  (prelude::IndicesOf<Tuple>());
}

template <class... Types>
class tuple : public prelude::Leaves<0, Types...> {
  using Base = prelude::Leaves<0, Types...>;

 public:
  constexpr tuple() = default;
  constexpr tuple(const tuple&) = default;
  constexpr tuple(const Types&... values) requires(sizeof...(Types) > 0)
      : Base(true_type(), values...) {}
  template <prelude::TupleLike Other>
  requires(tuple_size_v<Other> == sizeof...(Types)) constexpr tuple(const Other& other)
      : tuple(other, index_sequence_for<Types...>(), true_type()) {}

  constexpr tuple& operator=(const tuple& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    return operator=<tuple>(other);
  }
  template <prelude::TupleLike Other>
  constexpr tuple& operator=(const Other& other) {
    [&]<size_t... I>(index_sequence<I...>) { ((get<I>(*this) = get<I>(other)), ...); }
    (index_sequence_for<Types...>());
    return *this;
  }

 private:
  template <class Other, size_t... I>
  constexpr tuple(const Other& other, index_sequence<I...> /*indices*/, true_type tag)
      : Base(tag, get<I>(other)...) {}
};
template <class... Types>
tuple(Types...) -> tuple<Types...>;

template <class... A, class... B>
constexpr bool operator==(const tuple<A...>& a, const tuple<B...>& b) {
  return [&]<size_t... I>(index_sequence<I...>) { return ((get<I>(a) == get<I>(b)) && ...); }
  (index_sequence_for<A...>());
}

template <class... A, class... B>
constexpr bool operator<(const tuple<A...>& a, const tuple<B...>& b) {
  return [&]<size_t... I>(index_sequence<I...>) {
    bool below = false;
    static_cast<void>(((below = get<I>(a) < get<I>(b), get<I>(a) == get<I>(b)) && ...));
    return below;
  }
  (index_sequence_for<A...>());
}

template <class... Types>
constexpr tuple<Types...> make_tuple(Types... values) {
  return {values...};
}

template <class... Types>
constexpr tuple<Types&...> tie(Types&... targets) {
  return {targets...};
}

inline constexpr prelude::Ignore ignore;

}  // namespace std
