// Sharpens a picture, and checks every byte against a plain 7 x 7 convolution.
// usage: unsharp [DEVICE [SECONDS_TO_TUNE]]
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <headrace/headrace.hpp>

#include "pipeline.hpp"

namespace hr = headrace;

constexpr int kHeight = 75;
constexpr int kWidth = 132;

int sample(int y, int x, int channel) {
  y = std::clamp(y, 0, kHeight - 1);
  x = std::clamp(x, 0, kWidth - 1);
  return ((x / 16 + y / 16 + channel) % 2 == 0 ? 20 : 200) + (7 * x + 13 * y * channel) % 50;
}

/// Every sum is exact in a float, so the bytes must be equal.
int expected_sample(int y, int x, int channel) {
  constexpr std::array kWeights{1, 6, 15, 20, 15, 6, 1};
  double blurred = 0;
  for (int dy = -3; dy <= 3; ++dy) {
    for (int dx = -3; dx <= 3; ++dx)
      blurred += kWeights[dy + 3] * kWeights[dx + 3] * sample(y + dy, x + dx, channel) / 4096.0;
  }
  const int value = sample(y, x, channel);
  return std::clamp(static_cast<int>(value + unsharp::kAmount * (value - blurred)), 0, 255);
}

int main(int argc, char** argv) try {
  const hr::Shape shape{kHeight, kWidth, 3};
  std::vector<std::uint8_t> image(shape.elements());
  std::vector<std::uint8_t> sharp(image.size());
  for (int i = 0; i < std::ssize(image); ++i)
    image[i] = static_cast<std::uint8_t>(sample(i / 3 / kWidth, i / 3 % kWidth, i % 3));
  const hr::Bindings inputs{{"image", hr::view(image, shape)}};
  const hr::Bindings outputs{{"sharp", hr::view(sharp, shape)}};

  const hr::Program program =
      hr::compile(unsharp::pipeline(), hr::Device::parse(argc > 1 ? argv[1] : "auto"));
  if (argc > 2) hr::tune(program, inputs, outputs, {}, {.seconds = std::atof(argv[2])});
  program.run(inputs, outputs);

  int wrong = 0;
  for (int i = 0; i < std::ssize(image); ++i)
    wrong += sharp[i] == expected_sample(i / 3 / kWidth, i / 3 % kWidth, i % 3) ? 0 : 1;
  std::printf("%d wrong bytes of %zu\n", wrong, sharp.size());
  return wrong == 0 ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "unsharp: %s\n", error.what());
  return 1;
}
