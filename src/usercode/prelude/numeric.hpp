#pragma once

#include "usercode/prelude/algorithm.hpp"
#include "usercode/prelude/limits.hpp"

namespace std {

template <class It, class T, class F>
constexpr T accumulate(It first, It last, T total, F combine) {
  for (; first != last; ++first) total = combine(total, *first);
  return total;
}

template <class It, class T>
constexpr T accumulate(It first, It last, T total) {
  return std::accumulate(first, last, total, [](const T& sum, const auto& x) { return sum + x; });
}

template <class A, class B, class T>
constexpr T inner_product(A first, A last, B other, T total) {
  for (; first != last; ++first) total = total + *first * *other++;
  return total;
}

template <class It, class T>
constexpr void iota(It first, It last, T value) {
  for (; first != last; ++first) *first = value++;
}

}  // namespace std
