// Sweeps a volume of 16 MiB with 2 MiB of the device's memory.
#include "sweep.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <headrace/error.hpp>

namespace hr = headrace;

int main(int argc, char** argv) try {
  const hr::Device device = hr::Device::parse(argc > 1 ? argv[1] : "auto");
  constexpr int kSide = 160;
  const hr::Shape shape{kSide, kSide, kSide};
  const auto each_point = [](const auto& visit) {
    for (int i = 0; i < kSide * kSide * kSide; ++i)
      visit(i, i / kSide / kSide, i / kSide % kSide, i % kSide);
  };
  std::vector<float> now(shape.elements());
  each_point([&](int i, int z, int y, int x) {
    now[i] = static_cast<float>(std::sin(0.5 * z + 0.3 * y + 0.2 * x));
  });
  std::vector<float> next = now;

  const hr::LoopReport report = sweep(hr::ChunkedLoop(device), hr::view(now, shape),
                                      hr::view(next, shape), {.memory_limit = 2 << 20});

  // A sweep only scales a plane wave, and the border keeps its values.
  const double gain =
      kCentreWeight + 2 * kNeighbourWeight * (std::cos(0.5) + std::cos(0.3) + std::cos(0.2));
  int wrong = 0;
  each_point([&](int i, int z, int y, int x) {
    const bool border = std::min({z, y, x}) == 0 || std::max({z, y, x}) == kSide - 1;
    wrong += std::abs(next[i] - (border ? 1 : gain) * now[i]) < 1e-6 ? 0 : 1;
  });
  std::printf(
      "sweep on %s: %ld chunks of %ld planes on %d streams, in %zu bytes; %d points wrong\n",
      device.name().c_str(), report.chunks, report.chunk, report.streams, report.device_bytes,
      wrong);
  return wrong == 0 ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "sweep: %s\n", error.what());
  return 1;
}
