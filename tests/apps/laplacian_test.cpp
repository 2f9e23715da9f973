#include "laplacian/laplacian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <gtest/gtest.h>
#include <headrace/headrace.hpp>

#include "plain_laplacian.hpp"
#include "support/devices.hpp"

namespace {

namespace hr = headrace;

class Laplacian : public hr::test::DeviceTest {
 protected:
  template <class T>
  static constexpr float kWhite = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;

  template <class T>
  std::vector<T> filtered(const std::vector<T>& planes, int rows, int columns,
                          const laplacian::Settings& settings) {
    const int channels = static_cast<int>(planes.size()) / (rows * columns);
    std::vector<T> result(planes.size());
    hr::Bindings inputs;
    hr::Bindings outputs;
    for (int c = 0; c < channels; ++c) {
      const int first = c * rows * columns;
      inputs.push_back({laplacian::input_name(c), hr::view(&planes[first], {rows, columns})});
      outputs.push_back({laplacian::output_name(c), hr::view(&result[first], {rows, columns})});
    }
    hr::compile(laplacian::pipeline<T>(channels, settings), device()).run(inputs, outputs);
    return result;
  }

  template <class T>
  void expect_plain_result(int channels, int rows, int columns,
                           const laplacian::Settings& settings) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns);
    const int pixels = rows * columns;
    std::mt19937 random(1);
    std::vector<T> planes(channels * pixels);
    for (T& sample : planes)
      sample = static_cast<T>(1.0 * kWhite<T> * random() / std::mt19937::max());
    const std::vector<T> result = filtered(planes, rows, columns, settings);

    const auto grey = [&](int y, int x) -> double {
      const T* pixel =
          &planes[std::clamp(y, 0, rows - 1) * columns + std::clamp(x, 0, columns - 1)];
      if (channels == 1) return pixel[0] * (1 / kWhite<T>);
      return (299 * pixel[0] + 587 * pixel[pixels] + 114 * pixel[2 * pixels]) *
             (0.001F / kWhite<T>);
    };
    const plain_laplacian::Picture plain = plain_laplacian::filter(grey, settings);
    const double tolerance = 1e-5 * kWhite<T> + (std::is_integral_v<T> ? 0.5 : 0);
    for (int i = 0; i < channels * pixels; ++i) {
      const int y = i % pixels / columns;
      const int x = i % columns;
      const double colour = plain(y, x) * (planes[i] / kWhite<T> + 0.01) / (grey(y, x) + 0.01);
      ASSERT_NEAR(result[i], kWhite<T> * std::clamp(colour, 0.0, 1.0), tolerance) << "at " << i;
    }
  }
};
HEADRACE_ON_DEVICES(Laplacian, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

TEST_P(Laplacian, MatchesTheDefinitionOnSixteenBitColour) {
  expect_plain_result<std::uint16_t>(3, 22, 139, {.levels = 4});
  expect_plain_result<std::uint16_t>(3, 5, 2, {.alpha = -0.5F, .beta = 0.6F, .levels = 4});
  expect_plain_result<std::uint16_t>(3, 1, 1, {.levels = 4});
}

TEST_P(Laplacian, MatchesTheDefinitionOnRealGrey) {
  expect_plain_result<float>(1, 17, 12,
                             {.alpha = 0.3F, .beta = 1.2F, .intensities = 2, .levels = 2});
}

TEST_P(Laplacian, KeepsEveryGreyWhenAlphaIsZero) {
  std::vector<std::uint8_t> greys(256);
  for (int i = 0; i < 256; ++i) greys[i] = static_cast<std::uint8_t>(i * 37);
  EXPECT_EQ(filtered(greys, 16, 16, {.alpha = 0, .intensities = 2, .levels = 2}), greys);
}

TEST(LaplacianSettings, AreRefusedBeyondTheLimits) {
  EXPECT_THROW(laplacian::pipeline<float>(2), hr::Error);
  for (const auto& settings :
       std::vector<laplacian::Settings>{{.alpha = std::nanf("")},
                                        {.beta = -laplacian::kMaxFactor - 1},
                                        {.intensities = 1},
                                        {.intensities = laplacian::kMaxIntensities + 1},
                                        {.levels = 1},
                                        {.levels = laplacian::kMaxLevels + 1}}) {
    EXPECT_THROW(laplacian::pipeline<float>(3, settings), hr::Error);
  }
}

}  // namespace
