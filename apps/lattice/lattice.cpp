#include "lattice/lattice.hpp"

#include <vector>

namespace lattice {

namespace hr = headrace;

namespace {

/// The site itself, and those from `low` to `high` steps away along each axis.
template <class T>
auto star(hr::Field<T, 4> field, int low, int high) {
  std::vector<std::vector<int>> taps{{0, 0, 0, 0}};
  for (int axis = 0; axis < kDirections; ++axis) {
    for (const int steps : {low, high}) {
      if (steps != 0) taps.emplace_back(kDirections)[axis] = steps;
    }
  }
  const std::vector window(kDirections, hr::Bounds(low, high));
  return hr::around(field, window, hr::Edge::wrap).taps(taps);
}

}  // namespace

hr::Pipeline plaquette_pipeline() {
  hr::Pipeline p;
  const auto links = p.input<Links, 4>("links");
  p.output("traces", p.reduce(AddTraces{}, p.stage(SiteTraces{}, star(links, 0, 1))));
  return p;
}

Plaquettes averages(const Traces& sums, std::int64_t sites) {
  const auto unit = static_cast<double>(kColours * sites);
  return {.all = (sums.spatial + sums.temporal) / (6 * unit),
          .spatial = sums.spatial / (3 * unit),
          .temporal = sums.temporal / (3 * unit),
          .link_trace = sums.links / (kDirections * unit)};
}

hr::Pipeline dslash_pipeline() {
  hr::Pipeline p;
  const auto links = p.input<Links, 4>("links");
  const auto psi = p.input<Spinor, 4>("psi");
  p.output("result", p.stage(WilsonDslash{}, star(links, -1, 0), star(psi, -1, 1)));
  return p;
}

}  // namespace lattice
