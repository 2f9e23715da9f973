#include <cmath>
#include <limits>
#include <random>

#include <headrace/numbers.hpp>

#include "codegen/probe.hpp"
#include "codegen/stages/conversions.hpp"

namespace headrace::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

static_assert(sizeof(half) == 2 && std::is_trivially_copyable_v<half>);
static_assert(sizeof(bfloat16) == 2 && std::is_trivially_copyable_v<bfloat16>);

/// The value of a bit pattern by the format's definition, with infinity as the next power of two.
double decode(int bits, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const int exponent = bits >> mantissa_bits;
  const int mantissa = (bits & ((1 << mantissa_bits) - 1)) | (exponent > 0) << mantissa_bits;
  return std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
}

template <class T>
void expect_nearest_even(int mantissa_bits) {
  const auto bits_of = [](auto x) -> int { return std::bit_cast<std::uint16_t>(T(x)); };
  const int infinity = 0x7FFF >> mantissa_bits << mantissa_bits;
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = decode(bits, mantissa_bits);
    const double tie = (value + decode(bits + 1, mantissa_bits)) / 2;
    ASSERT_EQ(float{std::bit_cast<T>(static_cast<std::uint16_t>(bits))}, value);
    ASSERT_EQ(bits_of(static_cast<float>(-value)), bits | 0x8000);
    ASSERT_EQ(bits_of(static_cast<float>(tie)), bits + bits % 2);
    // Rounding these to float first would make them ties.
    ASSERT_EQ(bits_of(std::nextafter(tie, 0.0)), bits);
    ASSERT_EQ(bits_of(std::nextafter(tie, 1e300)), bits + 1);
  }
  EXPECT_EQ(float{T(1e300)}, kInfinity);
  EXPECT_EQ(float{T(-kInfinity)}, -kInfinity);
  EXPECT_TRUE(std::isnan(float{T(std::bit_cast<float>(0x7F80'0001))}));
}

TEST(Numbers, HalfRoundsToNearestEven) { expect_nearest_even<half>(10); }
TEST(Numbers, Bfloat16RoundsToNearestEven) { expect_nearest_even<bfloat16>(7); }

TEST(Numbers, WideIntegersAreRoundedOnce) {
  constexpr std::int64_t kTie = (1LL << 62) + (1LL << 54);
  EXPECT_EQ(float{bfloat16(kTie)}, 0x1p62F);
  EXPECT_EQ(float{bfloat16(kTie + 1)}, 0x1.02p62F);
  EXPECT_EQ(float{bfloat16(-kTie - 1)}, -0x1.02p62F);
  EXPECT_EQ(float{bfloat16((1 << 30) + (1 << 22) + 1)}, 0x1.02p30F);
  EXPECT_EQ(float{half(bfloat16(3))}, 3);
}

template <class T>
void expect_saturation() {
  using Limits = std::numeric_limits<T>;
  const auto expect = [](auto x) {
    const long double clamped = std::clamp<long double>(x, Limits::min(), Limits::max());
    EXPECT_EQ(saturate_cast<T>(x), static_cast<T>(clamped)) << +x;
  };
  for (int power = 0; power <= 65; ++power) {
    for (const double offset : {-1.0, -0.5, 0.0, 0.75}) {
      const double x = std::ldexp(1, power) + offset;
      for (const double value : {x, -x}) {
        expect(value);
        expect(static_cast<float>(value));
        expect(saturate_cast<std::int64_t>(value));
        expect(saturate_cast<std::uint64_t>(value));
        expect(saturate_cast<std::int16_t>(value));
        expect(saturate_cast<std::uint32_t>(value));
      }
    }
  }
  expect(kInfinity);
  expect(-kInfinity);
  EXPECT_EQ(saturate_cast<T>(kNan), T{0});
  EXPECT_EQ(saturate_cast<T>(double{kNan}), T{0});
}

TEST(Numbers, SaturateCastClampsToIntegers) {
  expect_saturation<std::int8_t>();
  expect_saturation<std::uint8_t>();
  expect_saturation<std::uint16_t>();
  expect_saturation<std::int32_t>();
  expect_saturation<std::uint32_t>();
  expect_saturation<std::int64_t>();
  expect_saturation<std::uint64_t>();
}

TEST(Numbers, SaturateCastClampsToFiniteFloats) {
  EXPECT_EQ(float{saturate_cast<half>(100'000)}, 65504);
  EXPECT_EQ(float{saturate_cast<bfloat16>(-kInfinity)}, -0x1.FEp127F);
  EXPECT_EQ(saturate_cast<float>(1e300), std::numeric_limits<float>::max());
  EXPECT_EQ(saturate_cast<float>(kNan), 0);
  EXPECT_EQ(saturate_cast<double>(half(-1.5)), -1.5);
}

class NumbersUnderNvrtc : public NvrtcTest {};

TEST_F(NumbersUnderNvrtc, StayInRegisters) {
  EXPECT_EQ(compile("stages::Convert", "float").local_bytes, 0);
}

class Conversions : public DeviceTest {};
HEADRACE_ON_DEVICES(Conversions, DeviceKind::cpu, DeviceKind::gpu);

TEST_P(Conversions, GiveTheHostsBits) {
  std::vector<float> in{0,     -0.F,  kNan, kInfinity, -kInfinity, 255.9F,  256,      -128.9F, -129,
                        65519, 65520, 2049, 0x1p31F,   0x1p32F,    0x1p63F, 0x1p-25F, 1e-40F};
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    in.push_back(std::ldexp(static_cast<float>(static_cast<int>(random())), i % 100 - 60));
  }
  const auto out = probe<std::array<std::int64_t, 16>>(device(), "stages::Convert", "float", in);
  for (std::size_t i = 0; i < in.size(); ++i) {
    ASSERT_EQ(out[i], stages::Convert()([&] { return in[i]; })) << in[i];
  }
}

}  // namespace
}  // namespace headrace::test
