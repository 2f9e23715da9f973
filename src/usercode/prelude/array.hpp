#pragma once

#include "usercode/prelude/algorithm.hpp"

// A kernel cannot throw. This has no definition, so a call that the compiler cannot remove is an
// error.
extern "C" void headrace_index_out_of_range();

namespace std {

template <class T, size_t N>
struct array {
  using value_type = T;
  using size_type = size_t;
  using difference_type = ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = T*;
  using const_iterator = const T*;

  T elements_[N];

  constexpr T& operator[](size_t i) { return elements_[i]; }
  constexpr const T& operator[](size_t i) const { return elements_[i]; }
  constexpr T& at(size_t i) { return elements_[proven(i)]; }
  constexpr const T& at(size_t i) const { return elements_[proven(i)]; }
  constexpr T& front() { return elements_[0]; }
  constexpr const T& front() const { return elements_[0]; }
  constexpr T& back() { return elements_[N - 1]; }
  constexpr const T& back() const { return elements_[N - 1]; }
  constexpr T* data() { return elements_; }
  constexpr const T* data() const { return elements_; }
  constexpr T* begin() { return elements_; }
  constexpr const T* begin() const { return elements_; }
  constexpr const T* cbegin() const { return elements_; }
  constexpr T* end() { return elements_ + N; }
  constexpr const T* end() const { return elements_ + N; }
  constexpr const T* cend() const { return elements_ + N; }
  constexpr size_t size() const { return N; }
  constexpr bool empty() const { return N == 0; }
  constexpr void fill(const T& value) { std::fill(begin(), end(), value); }
  constexpr void swap(array& other) { std::swap(*this, other); }

 private:
  static constexpr size_t proven(size_t i) {
    if (i >= N) headrace_index_out_of_range();
    return i;
  }
};
template <class T, class... Rest>
array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

template <class T, size_t N>
constexpr bool operator==(const array<T, N>& a, const array<T, N>& b) {
  return std::equal(a.begin(), a.end(), b.begin());
}

template <class T, size_t N>
constexpr bool operator<(const array<T, N>& a, const array<T, N>& b) {
  for (size_t i = 0; i < N; ++i) {
    if (!(a[i] == b[i])) return a[i] < b[i];
  }
  return false;
}

template <class T, size_t N>
constexpr array<remove_cv_t<T>, N> to_array(const T (&elements)[N]) {
  array<remove_cv_t<T>, N> result{};
  std::copy(elements, elements + N, result.begin());
  return result;
}

template <class T, size_t N>
struct tuple_size<array<T, N>> : integral_constant<size_t, N> {};
template <size_t I, class T, size_t N>
struct tuple_element<I, array<T, N>> : type_identity<T> {};

template <size_t I, class T, size_t N>
constexpr T& get(array<T, N>& elements) {
  return elements[I];
}
template <size_t I, class T, size_t N>
constexpr const T& get(const array<T, N>& elements) {
  return elements[I];
}
template <size_t I, class T, size_t N>
constexpr T&& get(array<T, N>&& elements) {
  return static_cast<T&&>(elements[I]);
}

}  // namespace std
