// Finds the corners of a bright rectangle, and checks every response against plain loops.
// usage: harris [DEVICE [SECONDS_TO_TUNE]]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <headrace/headrace.hpp>

#include "pipeline.hpp"

namespace hr = headrace;

constexpr int kHeight = 90;
constexpr int kWidth = 150;

double brightness(int y, int x) {
  y = std::clamp(y, 0, kHeight - 1);
  x = std::clamp(x, 0, kWidth - 1);
  return (y >= 20 && y < 60 && x >= 30 && x < 110 ? 0.9 : 0.1) + 0.05 * std::sin(y * x);
}

double expected_response(int row, int column) {
  double xx = 0;
  double yy = 0;
  double xy = 0;
  for (int near = 0; near < 9; ++near) {
    const int y = std::clamp(row + near / 3 - 1, 0, kHeight - 1);
    const int x = std::clamp(column + near % 3 - 1, 0, kWidth - 1);
    double dx = 0;
    double dy = 0;
    for (int i = -1; i <= 1; ++i) {
      dx += (2 - i * i) * (brightness(y + i, x + 1) - brightness(y + i, x - 1)) / 8;
      dy += (2 - i * i) * (brightness(y + 1, x + i) - brightness(y - 1, x + i)) / 8;
    }
    xx += dx * dx;
    yy += dy * dy;
    xy += dx * dy;
  }
  return xx * yy - xy * xy - harris::kTraceWeight * (xx + yy) * (xx + yy);
}

int main(int argc, char** argv) try {
  std::vector<float> image(kHeight * kWidth);
  std::vector<float> response(image.size());
  for (int i = 0; i < std::ssize(image); ++i)
    image[i] = static_cast<float>(brightness(i / kWidth, i % kWidth));
  const hr::Bindings inputs{{"image", hr::view(image, {kHeight, kWidth})}};
  const hr::Bindings outputs{{"response", hr::view(response, {kHeight, kWidth})}};

  const hr::Program program =
      hr::compile(harris::pipeline(), hr::Device::parse(argc > 1 ? argv[1] : "auto"));
  if (argc > 2) hr::tune(program, inputs, outputs, {}, {.seconds = std::atof(argv[2])});
  program.run(inputs, outputs);

  const float peak = std::ranges::max(response);
  int wrong = 0;
  for (int i = 0; i < std::ssize(image); ++i) {
    const bool agrees = std::abs(response[i] - expected_response(i / kWidth, i % kWidth)) < 1e-6;
    wrong += agrees ? 0 : 1;
    if (response[i] > 0.7F * peak) std::printf("a corner at %d, %d\n", i / kWidth, i % kWidth);
  }
  std::printf("peak %.4f; %d wrong responses\n", peak, wrong);
  return wrong == 0 ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "harris: %s\n", error.what());
  return 1;
}
