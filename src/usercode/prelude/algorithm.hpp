#pragma once

#include "usercode/prelude/cstdlib.hpp"
#include "usercode/prelude/utility.hpp"

namespace std {
namespace prelude {

struct Less {
  constexpr bool operator()(const auto& a, const auto& b) const { return a < b; }
};

}  // namespace prelude

template <class It, class Less = prelude::Less>
constexpr It min_element(It first, It last, Less less = {}) {
  It best = first;
  for (; first != last; ++first) {
    if (less(*first, *best)) best = first;
  }
  return best;
}

template <class It, class Less = prelude::Less>
constexpr It max_element(It first, It last, Less less = {}) {
  return std::min_element(first, last, [&](const auto& a, const auto& b) { return less(b, a); });
}

template <class T, class Less = prelude::Less>
constexpr const T& min(const T& a, const T& b, Less less = {}) {
  return less(b, a) ? b : a;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

template <class T, class Less = prelude::Less>
constexpr const T& max(const T& a, const T& b, Less less = {}) {
  return less(a, b) ? b : a;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

// By value, not through an iterator, which would keep the list out of registers.
template <class T, class Less = prelude::Less>
constexpr T min(initializer_list<T> values, Less less = {}) {
  T best = *values.begin();
  for (const T& value : values) best = less(value, best) ? value : best;
  return best;
}

template <class T, class Less = prelude::Less>
constexpr T max(initializer_list<T> values, Less less = {}) {
  return std::min(values, [&](const T& a, const T& b) { return less(b, a); });
}

template <class T, class Less = prelude::Less>
constexpr pair<const T&, const T&> minmax(const T& a, const T& b, Less less = {}) {
  if (less(b, a)) return {b, a};
  return {a, b};
}

template <class T, class Less = prelude::Less>
constexpr const T& clamp(const T& value, const T& low, const T& high, Less less = {}) {
  return std::min(std::max(value, low, less), high, less);
}

template <class It, class Predicate>
constexpr It find_if(It first, It last, Predicate predicate) {
  while (first != last && !predicate(*first)) ++first;
  return first;
}

template <class It, class T>
constexpr It find(It first, It last, const T& value) {
  return std::find_if(first, last, [&](const auto& x) { return x == value; });
}

template <class It, class Predicate>
constexpr bool any_of(It first, It last, Predicate predicate) {
  return std::find_if(first, last, predicate) != last;
}

template <class It, class Predicate>
constexpr bool none_of(It first, It last, Predicate predicate) {
  return !std::any_of(first, last, predicate);
}

template <class It, class Predicate>
constexpr bool all_of(It first, It last, Predicate predicate) {
  return std::none_of(first, last, [&](const auto& x) { return !predicate(x); });
}

template <class It, class Predicate>
constexpr ptrdiff_t count_if(It first, It last, Predicate predicate) {
  ptrdiff_t found = 0;
  for (; first != last; ++first) found += predicate(*first) ? 1 : 0;
  return found;
}

template <class It, class T>
constexpr ptrdiff_t count(It first, It last, const T& value) {
  return std::count_if(first, last, [&](const auto& x) { return x == value; });
}

template <class A, class B>
constexpr bool equal(A first, A last, B other) {
  return std::all_of(first, last, [&](const auto& x) { return x == *other++; });
}

template <class It, class F>
constexpr F for_each(It first, It last, F function) {
  for (; first != last; ++first) function(*first);
  return function;
}

template <class It, class T>
constexpr void fill(It first, It last, const T& value) {
  for (; first != last; ++first) *first = value;
}

template <class It, class Out, class F>
constexpr Out transform(It first, It last, Out out, F function) {
  for (; first != last; ++first) *out++ = function(*first);
  return out;
}

template <class A, class B, class Out, class F>
constexpr Out transform(A first, A last, B other, Out out, F function) {
  for (; first != last; ++first) *out++ = function(*first, *other++);
  return out;
}

template <class It, class Out>
constexpr Out copy(It first, It last, Out out) {
  for (; first != last; ++first) *out++ = *first;
  return out;
}

template <class It>
constexpr void reverse(It first, It last) {
  for (; last - first > 1; ++first) std::swap(*first, *--last);
}

template <class It, class Predicate>
constexpr It partition_point(It first, It last, Predicate in_front) {
  while (first != last) {
    const It middle = first + (last - first) / 2;
    if (in_front(*middle)) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

template <class It, class T, class Less = prelude::Less>
constexpr It lower_bound(It first, It last, const T& value, Less less = {}) {
  return std::partition_point(first, last, [&](const auto& x) { return less(x, value); });
}

template <class It, class T, class Less = prelude::Less>
constexpr It upper_bound(It first, It last, const T& value, Less less = {}) {
  return std::partition_point(first, last, [&](const auto& x) { return !less(value, x); });
}

// Stages sort a window's few values. With no early exit the loops unroll into a sorting network.
template <class It, class Less = prelude::Less>
constexpr void sort(It first, It last, Less less = {}) {
  for (ptrdiff_t sorted = 1; sorted < last - first; ++sorted) {
    for (ptrdiff_t i = sorted; i > 0; --i) {
      const auto a = first[i - 1];
      const auto b = first[i];
      const bool reversed = less(b, a);
      first[i - 1] = reversed ? b : a;
      first[i] = reversed ? a : b;
    }
  }
}

template <class It, class Less = prelude::Less>
constexpr void nth_element(It first, It /*nth*/, It last, Less less = {}) {
  std::sort(first, last, less);
}

}  // namespace std
