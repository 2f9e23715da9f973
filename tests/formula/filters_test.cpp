// What only C++ reaches. Python's tests compare the filters with SciPy.
#include <gtest/gtest.h>

#include <vector>

#include <headrace/filters.hpp>
#include <headrace/headrace.hpp>
#include <headrace/selection.hpp>
#include <headrace/text_stage.hpp>

namespace headrace {
namespace {

std::vector<int> interpreted_filter(const std::function<AnyField(const AnyField&)>& filter) {
  Pipeline p;
  p.output("y", filter(p.input("x", DType::int32, 1)));
  const std::vector<int> given{5, 1, 9, 2, 7};
  std::vector<int> result(given.size());
  compile(p, Device::cpu(), {.checked = true})
      .run({{"x", view(given, {5})}}, {{"y", view(result, {5})}});
  return result;
}

TEST(Filters, TakeAFormulaOfTheWindow) {
  const auto middle_less_first = [](std::span<const Expr> window) {
    return nth_element({{window[0], window[1]}, {window[2]}}, 1) - window[0];
  };
  const auto filter = [&](const AnyField& x) {
    return filters::generic_filter(x, middle_less_first, {.size = 3},
                                   {.mode = filters::Mode::constant, .cval = 4});
  };
  EXPECT_EQ(interpreted_filter(filter), (std::vector{0, 0, 1, -2, 2}));
}

TEST(Filters, RefuseAnArrayThatDoesNotFillItsShape) {
  Pipeline p;
  const AnyField x = p.input("x", DType::float32, 2);
  const filters::Array short_of_values{{3, 3}, {1, 2}};
  EXPECT_THROW(filters::correlate(x, short_of_values), filters::ArgumentError);
  EXPECT_THROW(filters::minimum_filter(x, {.mask = short_of_values}), filters::ArgumentError);
  EXPECT_THROW(filters::iterate_structure(short_of_values, 2), filters::ArgumentError);
}

TEST(TextStage, GivesRunsThatNeedNotDivideTheAxis) {
  const StageText text{"for (int i = 0; i < 3; ++i) out[i] = 10 * a(i - 1) + a(i + 2);",
                       DType::int32, 3};
  const auto filter = [&](const AnyField& x) {
    return text_stage(text, {x, Edge::wrap}, {{-1, 2}}, "digits");
  };
  EXPECT_EQ(interpreted_filter(filter), (std::vector{79, 52, 17, 95, 21}));
}

}  // namespace
}  // namespace headrace
