// An electromagnetic pulse crosses a glass lens, and three receivers record it (2-D FDTD).
// usage: fdtd [DEVICE]
#include <array>
#include <cstdio>
#include <string>
#include <tuple>
#include <vector>

#include <headrace/headrace.hpp>

#include "check.hpp"
#include "stages.hpp"

namespace hr = headrace;

hr::Pipeline fdtd() {
  hr::Pipeline p;
  auto permittivity = p.input<float, 2>("permittivity");
  auto receivers = p.input<std::array<int, 2>, 1>("receivers");
  auto zero = p.stage(Zero{}, permittivity.shape());

  const auto up = [](auto f) { return hr::around(f, {{-1, 0}, {0, 0}}, hr::Edge::constant); };
  const auto down = [](auto f) { return hr::around(f, {{0, 1}, {0, 0}}, hr::Edge::constant); };
  const auto left = [](auto f) { return hr::around(f, {{0, 0}, {-1, 0}}, hr::Edge::constant); };
  const auto right = [](auto f) { return hr::around(f, {{0, 0}, {0, 1}}, hr::Edge::constant); };

  hr::Field<float, 2> traces;
  auto fields = p.iterate(kSteps, std::tuple(zero, zero, zero), [&](auto ez, auto hx, auto hy) {
    hx = p.stage(AdvanceHx{kDt}, hr::at(hx), down(ez));
    hy = p.stage(AdvanceHy{kDt}, hr::at(hy), right(ez));
    ez = p.stage(AdvanceEz{kDt}, hr::at(ez), up(hx), left(hy), hr::at(permittivity));
    ez = p.stage(AddPulse{kSourceY, kSourceX, kPulseSteps}, hr::at(ez), hr::position(), hr::step());
    traces = p.record(ez, receivers);
    return std::tuple(ez, hx, hy);
  });
  p.output("ez", std::get<0>(fields));
  p.output("traces", traces);
  return p;
}

int main(int argc, char** argv) try {
  const hr::Device device = hr::Device::parse(argc > 1 ? argv[1] : "auto");
  const hr::Shape grid{kHeight, kWidth};
  const hr::Shape points{kReceivers.size()};
  const std::vector<float> permittivity = lens();
  std::vector<float> ez(grid.elements());
  std::vector<float> traces(kSteps * kReceivers.size());

  const hr::Program program = hr::compile(fdtd(), device);
  program.run(
      {{"permittivity", hr::view(permittivity, grid)}, {"receivers", hr::view(kReceivers, points)}},
      {{"ez", hr::view(ez, grid)}, {"traces", hr::view(traces, {kSteps, kReceivers.size()})}});

  const std::string plan = program.plan({{"permittivity", grid}, {"receivers", points}}).to_json();
  std::printf("fdtd on %s, with the plan\n%s", device.name().c_str(), plan.c_str());
  const bool fuses_steps = plan.find("\"steps\"") != std::string::npos;
  if (!fuses_steps) std::puts("the plan does not fuse steps");
  return check(permittivity, ez, traces) && fuses_steps ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "fdtd: %s\n", error.what());
  return 1;
}
