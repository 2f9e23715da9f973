// Heat spreads from one hot spot over an insulated plate.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include <headrace/headrace.hpp>

#include "stages.hpp"

namespace hr = headrace;

int main() {
  constexpr int kSteps = 500;
  constexpr float kRate = 0.1F;

  hr::Pipeline p;
  auto temp = p.input<float, 2>("temp");
  auto power = p.input<float, 2>("power");
  p.output("result", p.iterate(kSteps, temp, [&](auto t) {
    return p.stage(Diffuse{kRate}, hr::around(t, 1, hr::Edge::clamp), hr::at(power));
  }));

  const int h = 200;
  const int w = 300;
  std::vector<float> t0(h * w);
  std::vector<float> watts(h * w);
  std::vector<float> t1(h * w);
  watts[h / 2 * w + w / 2] = 1;

  const hr::Device device = hr::Device::best();
  hr::Program heat = hr::compile(p, device);
  heat.run({{"temp", hr::view(t0, {h, w})}, {"power", hr::view(watts, {h, w})}},
           {{"result", hr::view(t1, {h, w})}});

  // No heat is lost, and each step adds 2 * rate to the variance along x of the heat present.
  const double total = std::accumulate(t1.begin(), t1.end(), 0.0);
  double variance = 0;
  for (int i = 0; i < h * w; ++i) variance += t1[i] * std::pow(i % w - w / 2, 2) / total;
  const double expected_variance = kRate * (kSteps - 1);
  std::printf("%s: heat %.2f (expected %d), variance %.2f (expected %.2f)\n", device.name().c_str(),
              total, kSteps, variance, expected_variance);
  return std::abs(total - kSteps) < 0.05 && std::abs(variance - expected_variance) < 0.05 ? 0 : 1;
}
