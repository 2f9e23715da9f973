// Fields in host memory, and seeded ones.
#pragma once

#include <cstdint>
#include <random>

#include "io/array.hpp"
#include "lattice/su3.hpp"

namespace lattice {

using Gauge = io::Array<Links>;
using Fermion = io::Array<Spinor>;
/// Knuth's generator, of which only the top bits are used.
using Random =
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

/// The unit matrix at a `roughness` of 0, and nearly any at 10.
Matrix<> random_su3(Random& random, float roughness);
Spinor random_spinor(Random& random);
Gauge random_gauge(const io::Extents& shape, Random& random, float roughness);
Fermion random_fermion(const io::Extents& shape, Random& random);

}  // namespace lattice
