// The elements of SU(3) fields, and their algebra.
#pragma once

namespace lattice {

inline constexpr int kColours = 3;
inline constexpr int kSpins = 4;
/// x, y, z, t. The axes of a field are in the opposite order.
inline constexpr int kDirections = 4;

template <class Real>
struct Complex {
  Real re;
  Real im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend Complex conj(Complex z) { return {z.re, -z.im}; }
};

template <class Real>
Complex<Real> widened(Complex<float> z) {
  return {z.re, z.im};
}

struct ColourVector {
  Complex<float> at[kColours];
};

template <class Real = float>
struct Matrix {
  Complex<Real> at[kColours][kColours];
};

/// The links that leave one site.
struct alignas(16) Links {
  Matrix<> along[kDirections];
};

struct alignas(16) Spinor {
  ColourVector spin[kSpins];
};

inline Matrix<> adjoint(const Matrix<>& u) {
  Matrix<> result;
  for (int row = 0; row < kColours; ++row) {
    for (int column = 0; column < kColours; ++column)
      result.at[row][column] = conj(u.at[column][row]);
  }
  return result;
}

inline ColourVector operator*(const Matrix<>& u, const ColourVector& v) {
  ColourVector result;
  for (int row = 0; row < kColours; ++row)
    result.at[row] = u.at[row][0] * v.at[0] + u.at[row][1] * v.at[1] + u.at[row][2] * v.at[2];
  return result;
}

template <class Real = float>
Matrix<Real> product(const Matrix<>& a, const Matrix<>& b) {
  Matrix<Real> result{};
  for (int row = 0; row < kColours; ++row) {
    for (int column = 0; column < kColours; ++column) {
      Complex<Real>& sum = result.at[row][column];
      for (int k = 0; k < kColours; ++k)
        sum = sum + widened<Real>(a.at[row][k]) * widened<Real>(b.at[k][column]);
    }
  }
  return result;
}

}  // namespace lattice
