#pragma once

#include "lattice/su3.hpp"

namespace lattice {

/// The element `steps` sites on in a direction.
auto neighbour(const auto& field, int direction, int steps) {
  return field(direction == 3 ? steps : 0, direction == 2 ? steps : 0, direction == 1 ? steps : 0,
               direction == 0 ? steps : 0);
}

/// Sums of Re Tr: of the plaquettes in space-space and space-time planes, and of the links.
struct Traces {
  double spatial;
  double temporal;
  double links;
};

struct AddTraces {
  Traces identity() const { return {0, 0, 0}; }
  Traces operator()(Traces a, Traces b) const {
    return {a.spatial + b.spatial, a.temporal + b.temporal, a.links + b.links};
  }
};

/// In double precision, as published plaquettes are.
struct SiteTraces {
  Traces operator()(auto links) const {
    const Links here = links();
    Traces sums{0, 0, 0};
    for (int mu = 0; mu < kDirections; ++mu) {
      for (int i = 0; i < kColours; ++i) sums.links += here.along[mu].at[i][i].re;
      const Links ahead = neighbour(links, mu, 1);
      for (int nu = 0; nu < mu; ++nu) {
        const auto one_way = product<double>(here.along[mu], ahead.along[nu]);
        const auto other_way = product<double>(here.along[nu], neighbour(links, nu, 1).along[mu]);
        (mu == 3 ? sums.temporal : sums.spatial) += real_trace_with_adjoint(one_way, other_way);
      }
    }
    return sums;
  }

  static double real_trace_with_adjoint(const Matrix<double>& a, const Matrix<double>& b) {
    double sum = 0;
    for (int row = 0; row < kColours; ++row) {
      for (int column = 0; column < kColours; ++column)
        sum += (a.at[row][column] * conj(b.at[row][column])).re;
    }
    return sum;
  }
};

/// In the DeGrand-Rossi basis, the sum over mu of
/// (1 - gamma_mu) U_mu(x) psi(x + mu) + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu).
struct WilsonDslash {
  Spinor operator()(auto links, auto psi) const {
    Spinor sum{};
    add_direction<0, 3, 1, 1>(sum, links, psi);
    add_direction<1, 3, 2, 0>(sum, links, psi);
    add_direction<2, 2, 1, 3>(sum, links, psi);
    add_direction<3, 2, 0, 0>(sum, links, psi);
    return sum;
  }

  /// Row 0 of gamma_mu has i^Turns0 in the column `Partner`, and row 1 has i^Turns1 in the other
  /// of the columns 2 and 3.
  template <int Mu, int Partner, int Turns0, int Turns1>
  static void add_direction(Spinor& sum, const auto& links, const auto& psi) {
    const Matrix<> forward = links().along[Mu];
    const Spinor ahead = neighbour(psi, Mu, 1);
    add_hop<0, Partner, Turns0 + 2>(sum, forward, ahead);
    add_hop<1, 5 - Partner, Turns1 + 2>(sum, forward, ahead);
    const Matrix<> backward = adjoint(neighbour(links, Mu, -1).along[Mu]);
    const Spinor behind = neighbour(psi, Mu, -1);
    add_hop<0, Partner, Turns0>(sum, backward, behind);
    add_hop<1, 5 - Partner, Turns1>(sum, backward, behind);
  }

  /// 1 +- gamma has rank 2, so one product with the link serves two spins.
  template <int Upper, int Lower, int Turns>
  static void add_hop(Spinor& sum, const Matrix<>& link, const Spinor& psi) {
    const ColourVector moved = link * plus_turned<Turns % 4>(psi.spin[Upper], psi.spin[Lower]);
    sum.spin[Upper] = plus_turned<0>(sum.spin[Upper], moved);
    sum.spin[Lower] = plus_turned<(8 - Turns) % 4>(sum.spin[Lower], moved);
  }

  /// a + i^Turns b.
  template <int Turns>
  static ColourVector plus_turned(ColourVector a, const ColourVector& b) {
    for (int i = 0; i < kColours; ++i) {
      const Complex<float> z = Turns % 2 == 0 ? b.at[i] : Complex<float>{-b.at[i].im, b.at[i].re};
      a.at[i] = Turns < 2 ? a.at[i] + z : a.at[i] - z;
    }
    return a;
  }
};

}  // namespace lattice
