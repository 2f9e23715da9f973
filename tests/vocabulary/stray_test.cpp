// Reads outside a window or its taps.
#include <fmt/core.h>

#include "codegen/kernels/stray.hpp"
#include "device/cuda/nvrtc.hpp"
#include "emulator/emulator.hpp"
#include "execute/executor.hpp"
#include "support/devices.hpp"
#include "vocabulary/harness.hpp"

namespace vocabulary {
namespace {

class StrayReads : public VocabularyTest {
 protected:
  /// The default plan, and one of each kind that has a halo.
  std::vector<std::string> plans(const std::string& stage) const {
    const auto plan = [&](const char* settings) {
      return fmt::format(R"({{"stages": ["{}"], {}}})", stage, settings);
    };
    if (GetParam() == Mode::checked) return {""};
    if (!on_gpu()) return {"", plan(R"("kind": "tile", "tile": [4, 16])")};
    return {"", plan(R"("kind": "tile", "tile": [6, 14], "rows": 2)"),
            plan(R"("kind": "march", "depth": 5)")};
  }
  static Case any_case() { return {{{"x", noise({9, 40})}}, {{"y", Grid<Word>({9, 40})}}}; }
};
HEADRACE_IN_EVERY_MODE(StrayReads);

TEST_P(StrayReads, NameALiteralOffsetAndItsPlace) {
  hr::Pipeline p;
  const auto x = p.input<Word, 2>("x");
  const int line = __LINE__ + 1;
  p.output("y", p.stage(TwoDown{}, hr::around(x, 1, hr::Edge::clamp)));
  EXPECT_ERROR(fmt::format("stage 'TwoDown' (stray_test.cpp:{}) reads input 'x' at offset (2, 0), "
                           "outside its window of -1 to 1 on axis 0",
                           line),
               outputs_of(compile(p), any_case()));
}

TEST_P(StrayReads, NameAnOffsetThatIsNoTap) {
  hr::Pipeline p;
  const auto x = p.input<Word, 2>("x");
  p.output("y", p.stage(Corner{}, hr::around(x, 1, hr::Edge::wrap).taps({{0, 1}, {1, 0}})));
  EXPECT_ERROR("at offset (1, -1), which is not among its taps",
               outputs_of(compile(p), any_case()));
}

TEST_P(StrayReads, NameAComputedOffsetOnlyWhereAnElementTakesIt) {
  hr::Pipeline p;
  const auto x = p.input<Word, 2>("x");
  p.output("y", p.stage(Chase{}, hr::shape(x.extent(0) - 1, x.extent(1)),
                        hr::around(x, 1, hr::Edge::clamp)));
  const auto ramp = tabulate({9, 40}, [](Index i) { return static_cast<Word>(1000 * i[0]); });
  const auto top = tabulate({8, 40}, [](Index i) { return static_cast<Word>(1000 * i[0]); });
  const hr::Program program = compile(p);
  auto spoilt = ramp;
  spoilt.at({8, 39}) += 7;
  EXPECT_ERROR("at offset (0, 7), outside", outputs_of(program, {{{"x", spoilt}}, {{"y", top}}}));
  EXPECT_TRUE(gives(program, {{{"x", ramp}}, {{"y", top}}}));
}

TEST_P(StrayReads, NameTheOffsetOfOneAxisInALargeWindow) {
  hr::Pipeline p;
  p.output("y", p.stage(p.param("far", Distant{0}),
                        hr::around(p.input<Word, 2>("x"), 8, hr::Edge::clamp)));
  const hr::Program program = compile(p);
  for (const int offset : {-9, 9, 1000}) {
    EXPECT_ERROR(fmt::format("at offset {}, outside its window of -8 to 8 on axis 1", offset),
                 outputs_of(program, any_case(), {{"far", Distant{offset}}}));
  }
  for (const int offset : {-8, 8})
    EXPECT_NO_THROW(outputs_of(program, any_case(), {{"far", Distant{offset}}}));
}

TEST_P(StrayReads, AreNotRaisedByResultsThatAFusedKernelDiscards) {
  hr::Pipeline p;
  const auto x = p.input<Word, 2>("x");
  const auto read = hr::around(x, 1, {hr::Edge::constant, hr::Edge::clamp}).fill(9000);
  p.output("y", p.stage(Chase{}, read));
  const auto ramp = tabulate({9, 40}, [](Index i) { return static_cast<Word>(1000 * i[0]); });
  auto spoilt = ramp;
  spoilt.at({0, 17}) += 5;
  for (const std::string& plan : plans("Chase")) {
    const hr::Program program = compile(p, plan);
    EXPECT_TRUE(gives(program, {{{"x", ramp}}, {{"y", ramp}}})) << plan;
    EXPECT_ERROR("at offset (0, -5)", outputs_of(program, {{{"x", spoilt}}, {{"y", ramp}}}))
        << plan;
  }
}

TEST_P(StrayReads, IncludeOffsetsThatWrapIn32BitsAndAxesThatAreNotThere) {
  hr::Pipeline p;
  const auto x = p.input<Word, 2>("x");
  const auto moved = p.stage(p.param("far", Distant{0}), hr::around(x, 1, hr::Edge::clamp));
  p.output("y", p.stage(p.param("place", Coordinate{0}), hr::at(moved), hr::position()));
  const hr::Program program = compile(p);
  EXPECT_ERROR("outside its window of -1 to 1 on axis 1",
               outputs_of(program, any_case(), {{"far", Distant{Long{1} << 32}}}));
  EXPECT_ERROR("asks for axis 2", outputs_of(program, any_case(), {{"place", Coordinate{2}}}));
}

TEST(StrayReadsUnderNvrtc, LeaveNoTraceWhereOffsetsAreInRangeByConstruction) {
  if (!hr::test::has_nvrtc()) GTEST_SKIP() << "NVRTC is not installed";
  const auto reports = [](const auto& functor) {
    hr::Pipeline p;
    p.output("y", p.stage(functor, hr::around(p.input<Word, 2>("x"), 2, hr::Edge::clamp)));
    const hr::Program program =
        hr::compile(p, hr::test::make_device(hr::test::DeviceKind::emulator));
    const auto loaded = internals(program).load(
        internals(hr::Plan::from_json(R"({"format": "headrace-plan", "version": 1, "target": "gpu",
            "groups": [{"stages": [")" +
                                      internals(program).graph().stages[0].name +
                                      R"("], "kind": "direct", "tile": [8, 32]}]})")),
        internals(program).bound({{"x", {64, 64}}}, {}));
    const std::string binary = hr::device::cuda::NvrtcCompiler(90).compile(
        loaded.prepared->source(0, hr::execute::Variant::general));
    return binary.find(HEADRACE_STRAY_MARK) != std::string::npos;
  };
  EXPECT_FALSE(reports(Look{}));
  EXPECT_TRUE(reports(Distant{}));
}

}  // namespace
}  // namespace vocabulary
