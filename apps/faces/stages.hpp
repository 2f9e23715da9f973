// OpenCV's arithmetic, rounding for rounding, so that the same windows pass.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace faces {

struct alignas(16) Rect {
  int x, y, width, height;
};

/// A weak classifier. `block` is the top left one of a 3 x 3 grid in the window.
struct Weak {
  Rect block;
  double in_subset, otherwise;
};

/// A stage of the cascade: the weak classifiers up to `end` must vote `threshold` or more.
struct alignas(16) Gate {
  double threshold;
  int end;
};

/// Between the pixels `first` and `first + 1`, of which the second weighs `weight` / 256.
struct alignas(8) Tap {
  int first, weight;
};

enum class Verdict : std::uint8_t { rejected, rejected_at_once, passed };

using Rgb = std::array<std::uint8_t, 3>;
constexpr int kSubsetWords = 8;

struct Grey {
  std::uint8_t operator()(auto image) const {
    const Rgb pixel = image();
    return static_cast<std::uint8_t>(
        (9798 * pixel[0] + 19235 * pixel[1] + 3735 * pixel[2] + 16384) >> 15);
  }
};

/// Where each row or column of a level lies in the image. One more goes in front, so that the
/// integral image has an entry before the first pixel; its values cancel in every block.
struct Taps {
  double ratio;

  Tap operator()(auto position) const {
    const double place = ratio * (static_cast<double>(position[0]) - 0.5) - 0.5;
    const double first = std::floor(place);
    return {static_cast<int>(first), static_cast<int>(std::rint(256 * (place - first)))};
  }
};

struct Resize {
  std::uint8_t operator()(auto row, auto column, auto image) const {
    const Tap y = row();
    const Tap x = column();
    const auto along = [&](int line) {
      return image(line, x.first) * (256 - x.weight) + image(line, x.first + 1) * x.weight;
    };
    return static_cast<std::uint8_t>(
        (along(y.first) * (256 - y.weight) + along(y.first + 1) * y.weight + 32768) >> 16);
  }
};

/// A bit for each outer block that is as bright as the centre, clockwise from the top left.
unsigned local_binary_pattern(const auto& integral, const Rect& block) {
  // A cascade's blocks lie within its window. Told so, the compiler drops the test of each read.
  const auto within = [&](int offset, int axis) {
    return static_cast<int>(std::min<unsigned>(offset, integral.high(axis)));
  };
  std::array<std::array<decltype(integral()), 4>, 4> corners;
  for (int row = 0; row < 4; ++row) {
    const int y = within(block.y + row * block.height, 0);
    for (int column = 0; column < 4; ++column)
      corners[row][column] = integral(y, within(block.x + column * block.width, 1));
  }
  const auto corner = [&](int row, int column) { return corners[row][column]; };
  const auto sum = [&](int row, int column) {
    return (corner(row + 1, column + 1) - corner(row + 1, column)) -
           (corner(row, column + 1) - corner(row, column));
  };
  const auto bit = [&](int row, int column, unsigned value) {
    return sum(row, column) >= sum(1, 1) ? value : 0U;
  };
  return bit(0, 0, 128) | bit(0, 1, 64) | bit(0, 2, 32) | bit(1, 2, 16) | bit(2, 2, 8) |
         bit(2, 1, 4) | bit(2, 0, 2) | bit(1, 0, 1);
}

struct Classify {
  Verdict operator()(auto integral, auto gates, auto weaks, auto subsets) const {
    int i = 0;
    for (int number = 0; number < static_cast<int>(gates.extent(0)); ++number) {
      const Gate gate = gates(number);
      double votes = 0;
      for (; i < gate.end; ++i) {
        const Weak weak = weaks(i);
        const unsigned code = local_binary_pattern(integral, weak.block);
        const std::uint32_t word = subsets(kSubsetWords * i + static_cast<int>(code / 32));
        votes += (word >> (code % 32) & 1U) != 0 ? weak.in_subset : weak.otherwise;
      }
      if (votes < gate.threshold)
        return number == 0 ? Verdict::rejected_at_once : Verdict::rejected;
    }
    return Verdict::passed;
  }
};

/// OpenCV skips the window after one that the first gate rejects. So it sees a window only after
/// an even number of those.
struct Hits {
  float scale;
  int step, width, height;

  void operator()(auto emit, auto verdict, auto verdicts, auto position) const {
    if (verdict() != Verdict::passed) return;
    const auto y = static_cast<int>(position[0]);
    const auto x = static_cast<int>(position[1]);
    int run = 0;
    while (run < x && verdicts(y, x - 1 - run) == Verdict::rejected_at_once) ++run;
    if (run % 2 == 0) emit(Rect{scaled(x * step), scaled(y * step), scaled(width), scaled(height)});
  }
  int scaled(int length) const {
    return static_cast<int>(std::rint(static_cast<float>(length) * scale));
  }
};

}  // namespace faces
