// What the text that `headrace translate` writes is built on.
#pragma once

#include "codegen/kernels/basics.hpp"

namespace headrace::kernels::lowered {

template <class T>
using Same = T;

template <class T>
Named<T> without_reference(Named<T&> type);
template <class T>
using Referent = typename decltype(without_reference(Named<T&>()))::Type;

inline long expected(long value, long /*guess*/) { return value; }

/// The body gets pointers that take the host's offsets. Where no real pointer can, for the arrays
/// whose bit is set in `Mapped`, it is the array's number with an offset, which `resolved` looks
/// up.
template <unsigned long Mapped, class... Global>
struct Arrays {
  Tuple<Global...> all;
};

inline constexpr int kNumberShift = 56;

constexpr Index origin_of(int number) { return (2 * Index{number} + 3) << (kNumberShift - 1); }

template <class T>
char* address_of(const T& element) {
  return reinterpret_cast<char*>(const_cast<T*>(&element));
}

template <unsigned long Mapped, class... Global>
Arrays<Mapped, Global...> gather(const Global&... arrays) {
  return {{{{arrays}...}}};
}

template <int Number, unsigned long Mapped, class... Global>
void* base(const Arrays<Mapped, Global...>& arrays) {
  if constexpr ((Mapped >> Number) % 2 == 1) {
    return reinterpret_cast<void*>(origin_of(Number));
  } else {
    return address_of(item_of<Number>(arrays.all)[0]);
  }
}

/// `Possible` has a bit for each array that the pointer may lead into.
template <unsigned long Possible, int Number = 0, class T, unsigned long Mapped, class... Global>
T* resolved([[maybe_unused]] const Arrays<Mapped, Global...>& arrays, T* pointer) {
  if constexpr ((Possible & Mapped) >> Number == 0) {
    return pointer;
  } else {
    if constexpr (((Possible & Mapped) >> Number) % 2 == 1) {
      const auto bits = reinterpret_cast<Index>(pointer);
      if (bits >> kNumberShift == Number + 1) {
        const auto& array = item_of<Number>(arrays.all);
        constexpr Index kSize = sizeof(array[0]);
        const Index offset = bits - origin_of(Number);
        const Index place = floor_div(offset, kSize);
        // After a cast it may span several elements, and a guard has to see the last one too.
        if constexpr (sizeof(T) > kSize)
          (void)array[floor_div(offset + Index{sizeof(T)} - 1, kSize)];
        return reinterpret_cast<T*>(address_of(array[place]) + (offset - place * kSize));
      }
    }
    return resolved<Possible, Number + 1>(arrays, pointer);
  }
}

/// A pointer to arrays of `Rank` variable lengths.
template <class T, int Rank>
struct Rows {
  T* data;
  Index lengths[Rank];

  Rows operator+(Index count) const {
    Rows moved = *this;
    for (const Index length : lengths) count *= length;
    moved.data += count;
    return moved;
  }
  Rows operator-(Index count) const { return *this + -count; }
  auto operator[](Index index) const { return *(*this + index); }
  auto operator*() const {
    if constexpr (Rank == 1) {
      return data;
    } else {
      Rows<T, Rank - 1> inner{data, {}};
      for (int axis = 1; axis < Rank; ++axis) inner.lengths[axis - 1] = lengths[axis];
      return inner;
    }
  }
  template <class U>
  operator U*() const {
    return (U*)data;
  }
};

template <class T, class... Int>
Rows<T, sizeof...(Int)> rows(const void* data, Int... lengths) {
  return {(T*)data, {static_cast<Index>(lengths)...}};
}

/// C's `_Complex`. Products and quotients do not recover an infinity from NaN parts.
template <class T>
struct Complex {
  T re;
  T im;

  Complex() = default;
  constexpr explicit Complex(T real) : re(real), im(0) {}
  constexpr Complex(T real, T imaginary) : re(real), im(imaginary) {}
  template <class U>
  constexpr explicit Complex(Complex<U> z) : re(z.re), im(z.im) {}

  friend Complex operator+(Complex z) { return z; }
  friend Complex operator-(Complex z) { return {-z.re, -z.im}; }
  friend Complex operator~(Complex z) { return {z.re, -z.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator+(Complex z, T x) { return {z.re + x, z.im}; }
  friend Complex operator+(T x, Complex z) { return z + x; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator-(Complex z, T x) { return {z.re - x, z.im}; }
  friend Complex operator-(T x, Complex z) { return {x - z.re, -z.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex operator*(Complex z, T x) { return {z.re * x, z.im * x}; }
  friend Complex operator*(T x, Complex z) { return z * x; }
  friend Complex operator/(Complex z, T x) { return {z.re / x, z.im / x}; }
  friend Complex operator/(T x, Complex z) { return Complex{x, 0} / z; }
  // Smith's method, in which the divisor's square cannot overflow.
  friend Complex operator/(Complex a, Complex b) {
    if (greater(b.re, -b.re) < greater(b.im, -b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const T ratio = b.im == 0 ? T(0) : b.im / b.re;
    return Complex{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
  }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend bool operator==(Complex z, T x) { return z.re == x && z.im == 0; }

  explicit operator bool() const { return re != 0 || im != 0; }
  template <class U>
  requires requires(U x) { x * 1.0 < 1.0; }
  explicit operator U() const { return static_cast<U>(re); }

  Complex& operator+=(auto x) { return *this = Complex(widened(x) + x); }
  Complex& operator-=(auto x) { return *this = Complex(widened(x) - x); }
  Complex& operator*=(auto x) { return *this = Complex(widened(x) * x); }
  Complex& operator/=(auto x) { return *this = Complex(widened(x) / x); }

 private:
  template <class U>
  auto widened(Complex<U> /*other*/) const {
    return Complex<U>(*this);
  }
  auto widened(auto other) const { return Complex<decltype(re * other)>(*this); }
};

}  // namespace headrace::kernels::lowered
