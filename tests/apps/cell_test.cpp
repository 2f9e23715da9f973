#include "cell/cell.hpp"

#include <array>
#include <random>

#include <gtest/gtest.h>
#include <headrace/headrace.hpp>

#include "support/devices.hpp"

namespace {

namespace hr = headrace;

using Cells = std::vector<std::uint8_t>;
using Point = std::array<int, 3>;  // z, y, x

Point point_at(int index, const Point& extents) {
  return {index / extents[2] / extents[1], index / extents[2] % extents[1], index % extents[2]};
}

int wrapped_index(const Point& point, const Point& extents) {
  int index = 0;
  for (int axis = 0; axis < 3; ++axis) {
    index = index * extents[axis] + (point[axis] + extents[axis]) % extents[axis];
  }
  return index;
}

/// Counts the 26 neighbours one by one, under the rule 5,9,6,8.
Cells plain_generation(const Cells& cells, const Point& extents, hr::Edge edge) {
  Cells next(cells.size());
  for (int i = 0; i < std::ssize(cells); ++i) {
    const auto [z, y, x] = point_at(i, extents);
    int neighbours = -cells[i];
    for (int k = 0; k < 27; ++k) {
      const Point other{z + k / 9 - 1, y + k / 3 % 3 - 1, x + k % 3 - 1};
      const int index = wrapped_index(other, extents);
      if (edge == hr::Edge::wrap || point_at(index, extents) == other) neighbours += cells[index];
    }
    next[i] =
        cells[i] == 1 ? neighbours >= 5 && neighbours <= 9 : neighbours >= 6 && neighbours <= 8;
  }
  return next;
}

class Cell : public hr::test::DeviceTest {
 protected:
  Cells play(const char* rule, int steps, hr::Edge edge, const Cells& cells, const Point& extents) {
    const hr::Shape shape(extents[0], extents[1], extents[2]);
    Cells result(cells.size(), 7);
    hr::compile(cell::pipeline(cell::parse_rule(rule), steps, edge), device())
        .run({{"cells", hr::view(cells, shape)}}, {{"result", hr::view(result, shape)}});
    return result;
  }

  /// A glider moves one cell along y and z in four generations.
  void expect_to_come_home(const char* rule, const std::vector<Point>& xyz) {
    constexpr int kSide = 19;
    constexpr Point kExtents{kSide, kSide, 13};
    const auto moved = [&](int by) {
      Cells cells(kSide * kSide * kExtents[2]);
      for (const auto& [x, y, z] : xyz) cells[wrapped_index({z + by, y + by, x}, kExtents)] = 1;
      return cells;
    };
    EXPECT_EQ(play(rule, 4, hr::Edge::wrap, moved(0), kExtents), moved(1));
    EXPECT_EQ(play(rule, 4 * kSide, hr::Edge::wrap, moved(0), kExtents), moved(0));
  }
};
HEADRACE_ON_DEVICES(Cell, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

// The gliders are from Carter Bays, "Candidates for the Game of Life in Three Dimensions" (1987).
TEST_P(Cell, BringsBothGlidersHome) {
  // clang-format off
  expect_to_come_home("4555", {{0, 0, 0}, {0, 1, 0}, {1, 2, 0}, {2, 2, 0}, {3, 0, 0},
                               {3, 1, 0}, {1, 0, 1}, {1, 1, 1}, {2, 0, 1}, {2, 1, 1}});
  expect_to_come_home("5766", {{0, 1, 0}, {1, 1, 0}, {0, 2, 1}, {1, 2, 1}, {0, 0, 2},
                               {1, 0, 2}, {0, 1, 2}, {1, 1, 2}, {0, 2, 2}, {1, 2, 2}});
  // clang-format on
}

TEST_P(Cell, MatchesAPlainCountOfNeighbours) {
  constexpr Point kExtents{5, 11, 37};
  constexpr int kSteps = 4;
  std::minstd_rand random(1);
  Cells soup(kExtents[0] * kExtents[1] * kExtents[2]);
  for (std::uint8_t& cell : soup) cell = random() % 4 == 0;
  for (const hr::Edge edge : {hr::Edge::constant, hr::Edge::wrap}) {
    Cells expected = soup;
    for (int step = 0; step < kSteps; ++step) expected = plain_generation(expected, kExtents, edge);
    ASSERT_GT(std::ranges::count(expected, 1), 100);
    EXPECT_EQ(play("5,9,6,8", kSteps, edge, soup, kExtents), expected);
  }
}

TEST(CellRule, CountsTheCellItselfWhenItIsAlive) {
  EXPECT_EQ(cell::parse_rule("4555").if_dead, 0b100000U);
  EXPECT_EQ(cell::parse_rule("4555").if_alive, 0b1100000U);
  EXPECT_EQ(cell::parse_rule("26,26,0,1").if_dead, 0b11U);
  EXPECT_EQ(cell::parse_rule("26,26,0,1").if_alive, 1U << 27U);
}

TEST(CellRule, RefusesOtherText) {
  for (const char* text :
       {"", "455", "45555", "45x5", "5455", "4,5,5", "4,5,5,5,", "4,27,5,5", "-1,5,5,5"}) {
    EXPECT_THROW(cell::parse_rule(text), hr::Error) << text;
  }
}

}  // namespace
