#include "box/box.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include <gtest/gtest.h>
#include <headrace/headrace.hpp>

#include "support/devices.hpp"

namespace {

namespace hr = headrace;

/// One whole square at a time, in double precision.
std::vector<double> plain_box(const std::vector<double>& plane, int rows, int columns, int size) {
  std::vector<double> result(plane.size());
  for (int i = 0; i < rows * columns; ++i) {
    for (int k = 0; k < size * size; ++k) {
      const int y = std::clamp(i / columns + k / size - size / 2, 0, rows - 1);
      const int x = std::clamp(i % columns + k % size - size / 2, 0, columns - 1);
      result[i] += plane[y * columns + x] / (size * size);
    }
  }
  return result;
}

class Box : public hr::test::DeviceTest {
 protected:
  /// On interleaved channels.
  template <class T>
  void expect_plain_result(const std::vector<int>& sizes, int rows, int columns, int channels) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns << " x " << channels);
    constexpr double kWhite = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;
    constexpr double kTolerance = 1e-6 * kWhite + (std::is_integral_v<T> ? 0.5 : 0);
    std::mt19937 random(1);
    std::vector<T> image(rows * columns * channels);
    for (T& sample : image) sample = static_cast<T>(kWhite * random() / std::mt19937::max());

    std::vector<T> result(image.size());
    const hr::Shape shape(channels, rows, columns);
    const hr::Shape strides(sizeof(T), columns * channels * sizeof(T), channels * sizeof(T));
    hr::compile(box::pipeline<T>(sizes), device(), {.batched = true})
        .run({{"image", hr::view(image.data(), shape, strides)}},
             {{"result", hr::view(result.data(), shape, strides)}});

    for (int channel = 0; channel < channels; ++channel) {
      std::vector<double> plane(rows * columns);
      for (int i = 0; i < rows * columns; ++i) plane[i] = image[i * channels + channel];
      for (const int size : sizes) plane = plain_box(plane, rows, columns, size);
      for (int i = 0; i < rows * columns; ++i) {
        ASSERT_NEAR(result[i * channels + channel], plane[i], kTolerance) << "at pixel " << i;
      }
    }
  }
};
HEADRACE_ON_DEVICES(Box, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

TEST_P(Box, MatchesAPlainFilterOnBytes) {
  expect_plain_result<std::uint8_t>({4, 16}, 41, 139, 1);
  expect_plain_result<std::uint8_t>({4, 16}, 23, 37, 3);
  expect_plain_result<std::uint8_t>({4, 16}, 1, 5, 1);
}

TEST_P(Box, MatchesAPlainFilterOnSixteenBits) {
  expect_plain_result<std::uint16_t>({7}, 31, 67, 4);
}

TEST_P(Box, MatchesAPlainFilterOnFloats) { expect_plain_result<float>({3, 1, 6}, 67, 131, 1); }

TEST_P(Box, KeepsWhiteWhiteAtTheLargestSize) {
  const std::vector<std::uint16_t> white(5 * 7, 65535);
  std::vector<std::uint16_t> result(white.size());
  hr::compile(box::pipeline<std::uint16_t>({box::kMaxSize}), device())
      .run({{"image", hr::view(white, {5, 7})}}, {{"result", hr::view(result, {5, 7})}});
  EXPECT_EQ(result, white);
}

TEST(BoxSizes, AreRefusedBeyondTheLimits) {
  EXPECT_THROW(box::pipeline<float>({}), hr::Error);
  EXPECT_THROW(box::pipeline<float>({4, 0}), hr::Error);
  EXPECT_THROW(box::pipeline<float>({box::kMaxSize + 1}), hr::Error);
  EXPECT_THROW(box::pipeline<float>(std::vector<int>(box::kMaxBoxes + 1, 2)), hr::Error);
}

}  // namespace
