#include "pyramid/pyramid.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include <gtest/gtest.h>
#include <headrace/headrace.hpp>

#include "support/devices.hpp"

namespace {

namespace hr = headrace;

/// Ranks each grey among the sorted ones, where the pipeline counts and sums.
template <class T>
std::vector<T> plain_equalised(const T* image, int pixels, int channels) {
  std::vector<T> grey(pixels);
  for (T& value : grey) {
    value = channels == 1 ? *image : (77 * image[0] + 150 * image[1] + 29 * image[2] + 128) / 256;
    image += channels;
  }
  std::vector<T> sorted = grey;
  std::ranges::sort(sorted);
  for (T& value : grey) {
    const std::int64_t rank = std::ranges::upper_bound(sorted, value) - sorted.begin();
    value = (rank * std::numeric_limits<T>::max() + pixels / 2) / pixels;
  }
  return grey;
}

template <class T>
std::vector<T> plain_half(const std::vector<T>& level, int rows, int columns) {
  std::vector<T> half;
  for (int y = 0; y + 1 < rows; y += 2) {
    for (int x = 0; x + 1 < columns; x += 2) {
      const int i = y * columns + x;
      half.push_back((level[i] + level[i + 1] + level[i + columns] + level[i + columns + 1] + 2) /
                     4);
    }
  }
  return half;
}

class Pyramid : public hr::test::DeviceTest {
 protected:
  template <class T>
  void expect_plain_levels(int frames, int rows, int columns, int channels, int count) {
    SCOPED_TRACE(testing::Message() << frames << " x " << rows << " x " << columns);
    const int samples = rows * columns * channels;
    std::mt19937 random(1);
    std::vector<T> image(frames * samples);
    // Each frame is darker than the last, so it needs a table of its own.
    for (int i = 0; i < frames * samples; ++i)
      image[i] = static_cast<T>(random()) / (1 + i / samples);

    std::vector<std::vector<T>> levels(count);
    hr::Bindings outputs;
    for (int i = 0; i < count; ++i) {
      const hr::Shape shape(frames, rows >> i, columns >> i);
      levels[i].resize(shape.elements());
      outputs.push_back({pyramid::level_name(i), hr::view(levels[i], shape)});
    }
    const bool grey = channels == 1;
    const auto shape =
        grey ? hr::Shape(frames, rows, columns) : hr::Shape(frames, rows, columns, 3);
    hr::compile(pyramid::pipeline<T>(grey ? pyramid::Input::grey : pyramid::Input::rgb, count),
                device(), {.batched = true})
        .run({{"image", hr::view(image, shape)}}, outputs);

    std::vector<std::vector<T>> expected(count);
    for (int frame = 0; frame < frames; ++frame) {
      auto level = plain_equalised(&image[frame * samples], rows * columns, channels);
      for (int i = 0; i < count; ++i) {
        expected[i].insert(expected[i].end(), level.begin(), level.end());
        level = plain_half(level, rows >> i, columns >> i);
      }
    }
    for (int i = 0; i < count; ++i) EXPECT_EQ(levels[i], expected[i]) << "at level " << i;
  }
};
HEADRACE_ON_DEVICES(Pyramid, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

TEST_P(Pyramid, MatchesPlainLoopsOnColourBytes) {
  expect_plain_levels<std::uint8_t>(3, 67, 331, 3, 7);
  expect_plain_levels<std::uint8_t>(1, 3, 2, 3, 2);
  expect_plain_levels<std::uint8_t>(1, 1, 1, 3, 1);
}

TEST_P(Pyramid, MatchesPlainLoopsOnSixteenBitGrey) {
  expect_plain_levels<std::uint16_t>(2, 37, 23, 1, 3);
}

TEST(PyramidLevels, EndWhenASideIsOnePixel) {
  EXPECT_EQ(pyramid::most_levels(1, 900), 1);
  EXPECT_EQ(pyramid::most_levels(900, 63), 6);
  EXPECT_EQ(pyramid::most_levels(64, 64), 7);
}

TEST(PyramidLevels, AreRefusedBeyondTheLimits) {
  for (const int levels : {0, pyramid::kMaxLevels + 1}) {
    EXPECT_THROW(pyramid::pipeline<std::uint8_t>(pyramid::Input::rgb, levels), hr::Error);
  }
}

}  // namespace
