// The overlap tests against brute force.
#include "execute/overlap.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace headrace::execute {
namespace {

class Overlap : public testing::Test {
 protected:
  using Bytes = std::bitset<1024>;

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  transfer::Array draw() {
    transfer::Array array{&memory_[between(480, 540)], between(1, 4), {1, 1, 1, 1, 1}, {}};
    for (const int axis : {0, 3, 4}) {
      array.extents[axis] = between(1, 4);
      array.strides[axis] = between(-40, 40);
    }
    return array;
  }
  Bytes bytes_of(const transfer::Array& array) const {
    Bytes bytes;
    for (int i = 0; i < array.bytes(); ++i) {
      std::int64_t place = array.data - memory_.data() + i % array.element_bytes;
      std::int64_t rest = i / array.element_bytes;
      for (int axis = 0; axis < transfer::Array::kAxes; rest /= array.extents[axis++]) {
        place += rest % array.extents[axis] * array.strides[axis];
      }
      bytes.set(place);
    }
    return bytes;
  }

 private:
  std::array<std::byte, 1024> memory_{};
  std::mt19937 random_{1};
};

TEST_F(Overlap, IsFoundExactlyWhenAByteIsShared) {
  for (int round = 0; round < 5000; ++round) {
    const transfer::Array a = draw();
    const transfer::Array b = draw();
    ASSERT_EQ(may_overlap(a, b), (bytes_of(a) & bytes_of(b)).any()) << "round " << round;
    if (std::cmp_less(bytes_of(a).count(), a.bytes())) {
      ASSERT_TRUE(may_overlap_itself(a)) << "round " << round;
    }
  }
}

TEST_F(Overlap, TellsLargeInterleavedAndSideBySideArraysApart) {
  constexpr std::int64_t kSide = 1 << 20;
  const auto part = [](std::intptr_t offset, std::int64_t step) {
    return transfer::Array{reinterpret_cast<std::byte*>(4096 + offset),
                           4,
                           {1, 1, 1, kSide, kSide},
                           {0, 0, 0, 8 * kSide, step}};
  };
  EXPECT_FALSE(may_overlap(part(0, 8), part(4, 8)));
  EXPECT_TRUE(may_overlap(part(0, 8), part(8, 8)));
  EXPECT_FALSE(may_overlap(part(0, 4), part(4 * kSide, 4)));
  EXPECT_TRUE(may_overlap(part(0, 4), part(4 * kSide - 4, 4)));
  EXPECT_FALSE(may_overlap_itself(part(8 * kSide, -8)));
}

}  // namespace
}  // namespace headrace::execute
