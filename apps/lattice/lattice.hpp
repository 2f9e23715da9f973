// Lattice QCD on periodic fields, whose axes are t, z, y, x.
#pragma once

#include <cstdint>

#include <headrace/pipeline.hpp>

#include "lattice/stages.hpp"

namespace lattice {

/// Input "links" holds `Links`. Output "traces" is one `Traces`.
headrace::Pipeline plaquette_pipeline();

/// Means of Re Tr / 3, so that the unit field gives 1.
struct Plaquettes {
  double all;
  double spatial;
  double temporal;
  double link_trace;
};
Plaquettes averages(const Traces& sums, std::int64_t sites);

/// Input "links" holds `Links`. Input "psi" and output "result" hold `Spinor`s.
headrace::Pipeline dslash_pipeline();
inline constexpr int kDslashFlopsPerSite = 1320;

}  // namespace lattice
