#include "lattice/fields.hpp"

#include <cmath>

namespace lattice {
namespace {

using Row = Complex<float>[kColours];

Complex<float> random_number(Random& random, float size) {
  const auto draw = [&] { return size * (static_cast<float>(random() >> 40U) * 0x1p-23F - 1); };
  return {draw(), draw()};
}

Complex<float> overlap(const Row& a, const Row& b) {
  return conj(a[0]) * b[0] + conj(a[1]) * b[1] + conj(a[2]) * b[2];
}

void normalise(Row& row) {
  const Complex<float> scale{1 / std::sqrt(overlap(row, row).re), 0};
  for (Complex<float>& z : row) z = z * scale;
}

}  // namespace

Matrix<> random_su3(Random& random, float roughness) {
  Matrix<> u{};
  auto& [first, second, third] = u.at;
  for (int row = 0; row < 2; ++row) {
    for (Complex<float>& z : u.at[row]) z = random_number(random, roughness);
    u.at[row][row].re += 1;
  }
  normalise(first);
  // Twice, because nearly parallel rows lose digits.
  for (int pass = 0; pass < 2; ++pass) {
    const Complex<float> shared = overlap(first, second);
    for (int i = 0; i < kColours; ++i) second[i] = second[i] - shared * first[i];
  }
  normalise(second);
  for (int i = 0; i < kColours; ++i) {
    const int j = (i + 1) % kColours;
    const int k = (i + 2) % kColours;
    third[i] = conj(first[j] * second[k] - first[k] * second[j]);
  }
  return u;
}

Spinor random_spinor(Random& random) {
  Spinor spinor{};
  for (ColourVector& vector : spinor.spin) {
    for (Complex<float>& z : vector.at) z = random_number(random, 1);
  }
  return spinor;
}

Gauge random_gauge(const io::Extents& shape, Random& random, float roughness) {
  Gauge gauge(shape);
  for (Links& links : gauge.values()) {
    for (Matrix<>& link : links.along) link = random_su3(random, roughness);
  }
  return gauge;
}

Fermion random_fermion(const io::Extents& shape, Random& random) {
  Fermion fermion(shape);
  for (Spinor& spinor : fermion.values()) spinor = random_spinor(random);
  return fermion;
}

}  // namespace lattice
