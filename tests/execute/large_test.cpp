// Arrays of over 2^31 elements, made on the card and sampled; and of more than a CPU's caches.
#include "execute/stages/large.hpp"

#include <algorithm>

#include "support/devices.hpp"
#include "support/pipelines.hpp"

namespace headrace::test {
namespace {

constexpr std::int64_t kPastInt = std::int64_t{1} << 31;

class LargeArrays : public DeviceTest {
 protected:
  template <int Rank>
  void expect_right(const Shape& extents, const std::vector<std::string>& configs) const {
    const std::int64_t count = extents.elements();
    Buffer<std::uint8_t> x(device(), count);
    Buffer<std::uint8_t> y(device(), count);
    sample::Noise<Rank> noise{0};
    Pipeline fill;
    fill.output("x", fill.stage(fill.param("noise", noise),
                                fill.input<std::uint8_t, Rank>("like").shape(), position()));
    Pipeline p;
    p.output("y", p.stage(sample::Difference<Rank>{},
                          around(p.input<std::uint8_t, Rank>("x"), 1, Edge::clamp)));
    for (const std::string& config : configs) {
      SCOPED_TRACE(config);
      ++noise.seed;  // so that the last plan's result is wrong for this one
      compile(fill, device())
          .run({{"like", view(y, extents)}}, {{"x", view(x, extents)}}, {{"noise", noise}});
      compile(p, device(), {plan_of(device(), R"({"stages": ["Difference"], )" + config + "}")})
          .run({{"x", view(x, extents)}}, {{"y", view(y, extents)}});
      for (const std::int64_t first :
           {std::int64_t{0}, count / 2, kPastInt - kSample / 2, count - kSample}) {
        expect_sample(y, first, extents[Rank - 1], noise);
      }
    }
  }

 private:
  static constexpr std::int64_t kSample = 200000;

  template <int Rank>
  void expect_sample(const Buffer<std::uint8_t>& y, std::int64_t first, std::int64_t width,
                     sample::Noise<Rank> noise) const {
    std::vector<std::uint8_t> found(kSample);
    detail::copy_bytes(device(), std::as_writable_bytes(std::span(found)),
                       std::as_bytes(std::span(y.data() + first, kSample)));
    for (std::int64_t i = first; i < first + kSample; ++i) {
      const std::int64_t next = i + (Rank == 1 ? 1 : width);
      const std::uint8_t expected =
          noise.of(next < std::ssize(y) ? next : i) - 2 * noise.of(i % width == 0 ? i : i - 1);
      ASSERT_EQ(found[i - first], expected) << "at " << i;
    }
  }
};
HEADRACE_ON_DEVICES(LargeArrays, DeviceKind::gpu);

TEST_P(LargeArrays, AreRightAlongOneAxis) {
  expect_right<1>({kPastInt + 1000003}, {R"("kind": "direct", "tile": [4096], "width": 16)"});
}

TEST_P(LargeArrays, AreRightUnderEveryKindOfPlan) {
  // Rows that are aligned to a lane, and rows that are not.
  for (const int width : {46400, 46399}) {
    expect_right<2>({46400, width}, {R"("kind": "direct", "tile": [4, 1024], "width": 16)",
                                     R"("kind": "tile", "tile": [30, 62], "rows": 4)",
                                     R"("kind": "march", "width": 4, "depth": 256, "warps": 4)"});
  }
}

TEST(LargeResults, AreStreamedWholeFromCpuTiles) {
  if (kSanitized) GTEST_SKIP() << "the sanitizers do not see these stores";
  // Rows that begin at every place in a cache line, and a last tile that is narrower than one.
  constexpr std::int64_t kWidth = 4 * 1024 + 7;
  constexpr std::int64_t kHeight = 8200;
  std::vector<std::uint8_t> x(kHeight * kWidth);
  std::vector<std::uint8_t> y(x.size());
  std::uint8_t* const source = x.data();
  const sample::Noise<2> noise{1};
  for (std::int64_t i = 0; i < kHeight * kWidth; ++i) source[i] = noise.of(i);
  Pipeline p;
  p.output("y",
           p.stage(sample::Difference<2>{}, around(p.input<std::uint8_t, 2>("x"), 1, Edge::clamp)));
  const Device cpu = Device::cpu();
  compile(
      p, cpu,
      {plan_of(cpu,
               R"({"stages": ["Difference"], "kind": "tile", "tile": [2, 1024], "depth": 50})")})
      .run({{"x", view(x, {kHeight, kWidth})}}, {{"y", view(y, {kHeight, kWidth})}});
  for (std::int64_t i = 0; i < (kHeight - 1) * kWidth; i += 5) {
    const std::uint8_t expected = source[i + kWidth] - 2 * source[i % kWidth == 0 ? i : i - 1];
    if (y[i] != expected) FAIL() << "at " << i;
  }
}

}  // namespace
}  // namespace headrace::test
