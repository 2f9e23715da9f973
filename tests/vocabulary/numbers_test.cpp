// Numbers at the borders of their types: bools, the edges of bins, long sums.
#include <cmath>
#include <complex>
#include <cstring>

#include "vocabulary/harness.hpp"

namespace vocabulary {
namespace {

template <class T>
T element(const Array& array, Long place) {
  T value;
  std::memcpy(&value, &array.bytes[place * sizeof(T)], sizeof(T));
  return value;
}

class Borders : public VocabularyTest {};
HEADRACE_IN_EVERY_MODE(Borders);

TEST_P(Borders, AnyNonZeroByteIsTrue) {
  hr::Pipeline p;
  const auto x = p.input<bool, 2>("x");
  p.output("count", p.reduce(hr::Sum<Long>{}, x));
  p.output("near", p.stage(Neighbours{}, hr::around(x, 1, hr::Edge::constant)));

  const auto bytes = noise({6, 64}, 3, 5);
  Grid<bool> mask({6, 64});
  Long count = 0;
  for (Long place = 0; place < mask.size(); ++place) {
    mask.bytes[place] = std::byte{std::array<std::uint8_t, 5>{0, 0, 1, 2, 255}[bytes[place]]};
    count += bytes[place] > 1 ? 1 : 0;
  }
  const auto is_set = [&](Long row, Long column) {
    return static_cast<int>(
        beyond_edges(bytes, row, column, hr::Edge::constant, hr::Edge::constant, 0) > 1);
  };
  const auto near = tabulate({6, 64}, [&](Index i) {
    const int own = is_set(i[0], i[1]);
    return is_set(i[0], i[1] - 1) + own + is_set(i[0] + 1, i[1]) +
           (own == is_set(i[0], i[1] + 1) ? 8 : 0);
  });
  const Case test{{{"x", mask}}, {{"count", scalar(count)}, {"near", near}}};
  EXPECT_TRUE(gives(compile(p), test));

  hr::Pipeline windows;
  windows.output("near", windows.stage(Neighbours{}, hr::around(windows.input<bool, 2>("x"), 1,
                                                                hr::Edge::constant)));
  const std::string plan = on_gpu() ? R"("kind": "march", "width": 4, "depth": 4})"
                                    : R"("kind": "tile", "tile": [4, 32]})";
  EXPECT_TRUE(gives(compile(windows, R"({"stages": ["Neighbours"], )" + plan),
                    {test.inputs, {{"near", near}}}));
}

// Each edge, rounded to the field's type, opens its bin; the float below it is in the bin before.
TEST_P(Borders, HistogramEdgesAreInTheFieldsType) {
  constexpr int kBins = 30;
  const auto check = [&]<class T>(T /*type*/) {
    hr::Pipeline p;
    p.output("counts", p.histogram(p.input<T, 1>("x"), kBins, -0.1, 0.7));
    std::vector<T> values;
    for (int bin = 0; bin <= kBins; ++bin) {
      const volatile double from_low = bin * ((0.7 + 0.1) / kBins);
      const auto edge = static_cast<T>(bin == kBins ? 0.7 : from_low - 0.1);
      values.insert(values.end(), {std::nextafter(edge, T{-1}), edge});
    }
    values.push_back(std::nextafter(values.back(), T{1}));
    std::vector<Long> counts(kBins, 2);
    counts.back() = 3;
    return gives(compile(p), {{{"x", row(values)}}, {{"counts", row(counts)}}});
  };
  EXPECT_TRUE(check(float{}));
  EXPECT_TRUE(check(double{}));
}

TEST_P(Borders, FloatsSaturateInAnAccumulatorOfIntegers) {
  hr::Pipeline p;
  p.output("most", p.scan(hr::Max<std::uint8_t>{}, p.input<float, 1>("x"), hr::axes<0>));
  EXPECT_TRUE(gives(compile(p), {{{"x", row<float>({-20, NAN, 7.5F, 280})}},
                                 {{"most", row<std::uint8_t>({0, 0, 7, 255})}}}));
}

TEST_P(Borders, LongSumsOfFloatsDoNotDrift) {
  hr::Pipeline p;
  const auto x = p.input<float, 2>("x");
  p.output("sum", p.reduce(hr::Sum<float>{}, x));
  p.output("integral", p.scan(hr::Sum<float>{}, x, hr::axes<0, 1>));
  const hr::Program program = compile(p);
  const Long length = GetParam() == Mode::gpu   ? 100'000'000
                      : GetParam() == Mode::cpu ? 3'000'000
                                                : 20'000;
  for (const hr::Shape& shape : {hr::Shape{1, length}, {length / 2, 2}}) {
    Grid<float> tenths(shape);
    std::fill_n(&tenths[0], length, 0.1F);
    const Arrays found =
        outputs_of(program, {{{"x", tenths}}, {{"sum", scalar(0.0F)}, {"integral", tenths}}});
    const double total = double{0.1F} * length;
    EXPECT_NEAR(element<float>(found.at("sum"), 0), total, 1e-6 * total);
    for (Long place = length - 1; place > 0; place = place * 9 / 10) {
      const Long rows = place / shape[1] + 1;
      const double right = double{0.1F} * rows * (place % shape[1] + 1);
      ASSERT_NEAR(element<float>(found.at("integral"), place), right, 1e-6 * right) << place;
    }
  }
}

TEST_P(Borders, SumsOfHalvesAndComplexNumbersDoNotStandStill) {
  using Complex = std::complex<float>;
  hr::Pipeline p;
  p.output("halves", p.reduce(hr::Sum<hr::half>{}, p.input<hr::half, 1>("h")));
  p.output("complex", p.reduce(hr::Sum<Complex>{}, p.input<Complex, 1>("c")));
  std::vector<hr::half> halves(2048, 1);
  halves[0] = 2048;
  std::vector<Complex> terms(2048);
  for (std::size_t i = 0; i < terms.size(); i += 128) terms[i] = {0, i == 0 ? 0x1p24F : 1};
  terms[128] = {0, 2};
  EXPECT_TRUE(gives(compile(p), {{{"h", row(halves)}, {"c", row(terms)}},
                                 {{"halves", scalar<hr::half>(4096)},
                                  {"complex", scalar(Complex(0, 0x1p24F + 16))}}}));
}

}  // namespace
}  // namespace vocabulary
