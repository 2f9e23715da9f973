// Solves Poisson's equation, with zero on the boundary, by V-cycles until the residual is small.
// usage: multigrid [DEVICE]
#include <cstdint>
#include <cstdio>
#include <vector>

#include <headrace/headrace.hpp>

#include "check.hpp"
#include "stages.hpp"

namespace hr = headrace;
using Grid = hr::Field<double, 2>;

auto stencil(Grid grid) { return hr::around(grid, 1, hr::Edge::constant); }

Grid relax(hr::Pipeline& p, Grid u, Grid b) {
  u = p.stage(Relax{0}, stencil(u), hr::at(b), hr::position());
  return p.stage(Relax{1}, stencil(u), hr::at(b), hr::position());
}

/// The loops run once, on the host, and lay out the stages of every level.
Grid v_cycle(hr::Pipeline& p, Grid guess, Grid source, int levels) {
  std::vector<Grid> u{relax(p, guess, source)};
  std::vector<Grid> b{source};
  for (int fine = 0; fine < levels - 1; ++fine) {
    auto coarse = hr::shape(u[fine].extent(0) / 2, u[fine].extent(1) / 2);
    auto residual = p.stage(Residual{}, stencil(u[fine]), hr::at(b[fine]));
    b.push_back(p.stage(Restrict{}, coarse, stencil(residual).map(hr::shrink(2, 1))));
    u.push_back(relax(p, p.stage(Zero{}, coarse), b.back()));
  }
  for (int fine = levels - 2; fine >= 0; --fine) {
    auto error = hr::around(u[fine + 1], {{0, 1}, {0, 1}}, hr::Edge::constant);
    auto corrected = p.stage(Correct{}, u[fine].shape(), hr::at(u[fine]),
                             error.map(hr::enlarge(2, -1)), hr::position());
    u[fine] = relax(p, corrected, b[fine]);
  }
  return u[0];
}

/// For a grid of 2^levels - 1 points a side.
hr::Pipeline multigrid(int levels) {
  hr::Pipeline p;
  auto b = p.input<double, 2>("b");
  const auto converged = [&](Grid u) {
    auto residual = p.stage(Residual{}, stencil(u), hr::at(b));
    auto largest = p.reduce(hr::Max<double>{}, p.stage(Magnitude{}, hr::at(residual)));
    return p.stage(Below{kTolerance}, hr::at(largest));
  };
  auto [solution, cycles] =
      p.iterate(hr::until(converged, /*every=*/1, p.param("most", 50)), p.stage(Zero{}, b.shape()),
                [&](Grid u) { return v_cycle(p, u, b, levels); });
  p.output("u", solution);
  p.output("cycles", cycles);
  return p;
}

int main(int argc, char** argv) try {
  const hr::Device device = hr::Device::parse(argc > 1 ? argv[1] : "auto");
  const hr::Program solver = hr::compile(multigrid(kLevels), device);
  const std::vector<double> b = apply_laplacian(known_solution());

  const auto solve = [&](const hr::Arguments& arguments) {
    Solution s{.u = std::vector<double>(b.size()), .cycles = 0};
    solver.run({{"b", hr::view(b, {kSide, kSide})}},
               {{"u", hr::view(s.u, {kSide, kSide})}, {"cycles", hr::view(&s.cycles, {})}},
               arguments);
    return s;
  };
  const Solution full = solve({});
  const Solution cut_short = solve({{"most", full.cycles - 1}});

  std::printf("multigrid on %s\n", device.name().c_str());
  return check(b, full, cut_short) ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "multigrid: %s\n", error.what());
  return 1;
}
