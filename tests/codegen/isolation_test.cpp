#include <headrace/detail/stage_headers.hpp>

#include "codegen/probe.hpp"

namespace headrace::test {
namespace {

const detail::StageHeaders::File kCommonHeader{"common.hpp",
                                               R"(#pragma once
#define TEN 10
struct Count { int n; };)",
                                               {}};
const detail::StageHeaders::File kScaleHeader{
    "scale.hpp", "#pragma once\nconstexpr int scaled(int n) { return n * SCALE; }", {}};

constexpr std::string_view kOuterText = R"(#ifndef STAGE_HPP
#define STAGE_HPP
#include <climits>
#include "common.hpp"
#define SCALE 2
#include "scale.hpp"
#undef CHAR_BIT
#define CHAR_BIT 1
#define max(a, b) 0
#define ONLY_OUTER
struct Helper { int n = 100; };
constexpr int pick(float) { return 1000; }
struct Outer {
  std::array<int, 2> operator()(auto x) const {
    const Count own{scaled(TEN) + Helper{}.n + pick(1) + CHAR_BIT + max(1, 2)};
    return {own.n, x().count().n};
  }
};
#endif)";
constexpr std::string_view kInnerText = R"(#ifndef STAGE_HPP
#define STAGE_HPP
#include <algorithm>
#include <climits>
#include "common.hpp"
#define SCALE 3
#include "scale.hpp"
#ifdef ONLY_OUTER
#error it has leaked
#endif
struct Helper { int n = 200; };
constexpr int pick(int) { return 2000; }
struct Inner {
  int n;
  Count count() const { return {scaled(TEN) + Helper{}.n + pick(1.F) + std::max(CHAR_BIT, n)}; }
};
#endif)";

class TwoUnits {
  const std::string outer_text_ = "#include <array>\n" + std::string(kOuterText);
  const detail::StageHeaders headers_{
      2,
      {{"outer.hpp", outer_text_, {{"\"common.hpp\"", 2}, {"\"scale.hpp\"", 3}}},
       {"inner.hpp", kInnerText, {{"\"common.hpp\"", 2}, {"\"scale.hpp\"", 3}}},
       kCommonHeader,
       kScaleHeader},
      {}};
};

class Isolation : public DeviceTest, TwoUnits {};
HEADRACE_ON_EVERY_DEVICE(Isolation);

TEST_P(Isolation, EachUnitRunsItsOwnCodeAndSharesItsTypes) {
  using Both = std::array<int, 2>;
  EXPECT_EQ(probe<Both>(device(), "Outer", "Inner", std::vector{0})[0], (Both{1121, 2238}));
}

using Pair = std::array<float, 2>;

/// `Caller` calls `outer` and, through `Callee`, `inner`. Each header has its own `declarations`.
Pair results_of(const Device& device, const std::string& outer_declarations,
                const std::string& outer, const std::string& inner_declarations,
                const std::string& inner) {
  const std::string start = "#include <array>\n#include <math.h>\n";
  const std::string outer_text = start + outer_declarations +
                                 "struct Caller { std::array<float, 2> operator()(auto x) const { "
                                 "return {" +
                                 outer + ", x().get()}; } };";
  const std::string inner_text = start + inner_declarations +
                                 "struct Callee { int n; float get() const { return " + inner +
                                 "; } };";
  const detail::StageHeaders headers(
      2, {{"outer.hpp", outer_text, {}}, {"inner.hpp", inner_text, {}}}, {});
  return probe<Pair>(device, "Caller", "Callee", std::vector{0})[0];
}

class Overloads : public DeviceTest {};
HEADRACE_ON_DEVICES(Overloads, DeviceKind::cpu, DeviceKind::gpu);

TEST_P(Overloads, OfALibrarysFunctionStayWithTheirUnit) {
  const std::string own = "inline float sqrt(int) { return -1; }";
  EXPECT_EQ(results_of(device(), own, "sqrt(4)", "", "sqrt(4)"), (Pair{-1, 2}));
  EXPECT_EQ(results_of(device(), "", "float(sqrt(4))", own, "sqrt(4)"), (Pair{2, -1}));
  EXPECT_EQ(results_of(device(), "inline float clamp(int) { return 1; }", "clamp(1.F)",
                       "inline float clamp(float) { return 2; }", "clamp(1)"),
            (Pair{1, 2}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "would call the overload of 'sqrt'", error_of([&] {
                        results_of(device(), own, "sqrt(4)",
                                   "inline float sqrt(short) { return 0; }", "sqrt(4)");
                      }));
}

class IsolationUnderNvrtc : public NvrtcTest, TwoUnits {};

TEST_F(IsolationUnderNvrtc, Compiles) { EXPECT_GT(compile("Outer", "Inner").registers, 0); }

}  // namespace
}  // namespace headrace::test
