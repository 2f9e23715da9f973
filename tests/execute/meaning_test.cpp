// What a pipeline computes, in literal values, both interpreted and compiled.
#include <climits>
#include <numeric>

#include "execute/stages/dividing.hpp"
#include "execute/stages/elements.hpp"
#include "execute/stages/truncating.hpp"
#include "support/devices.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

using Ints = std::vector<int>;

class Meaning : public DeviceTest {
 protected:
  /// Checked mode, then one group of `stages` under each config, or else the default plan.
  std::vector<Program> programs(const std::string& stages = "",
                                const std::vector<std::string>& configs = {}) const {
    std::vector<Program> all{compile(p, device(), {.checked = true})};
    if (configs.empty()) all.push_back(compile(p, device()));
    for (const std::string& config : configs) {
      all.push_back(compile(
          p, device(), {plan_of(device(), R"({"stages": [)" + stages + "], " + config + "}")}));
    }
    return all;
  }

  /// `source` is 1 2 3 4 above 5 6 7 8.
  void expect_edge_rules(Field<int, 2> source, const Bindings& inputs, const std::string& first,
                         const std::vector<std::string>& configs) {
    const Window row{{0, 0}, {-2, 2}};
    const std::vector<std::pair<Read<int, 2>, Ints>> cases{
        {around(source, row, Edge::clamp),
         {11123, 11234, 12344, 23444, 55567, 55678, 56788, 67888}},
        {around(source, row, Edge::constant), {123, 1234, 12340, 23400, 567, 5678, 56780, 67800}},
        {around(source, row, Edge::wrap), {34123, 41234, 12341, 23412, 78567, 85678, 56785, 67856}},
        {around(source, row, Edge::mirror),
         {32123, 21234, 12343, 23432, 76567, 65678, 56787, 67876}},
        {around(source, {{-1, 0}, {0, 1}}, {Edge::wrap, Edge::constant}).fill(9),
         {5612, 6723, 7834, 8949, 1256, 2367, 3478, 4989}}};
    std::string stages = first + R"("Digits")";
    for (std::size_t i = 0; i < cases.size(); ++i) {
      p.output(std::to_string(i), p.stage(sample::Digits{}, cases[i].first));
      if (i > 0) stages += ", \"Digits#" + std::to_string(i + 1) + "\"";
    }
    for (const Program& program : programs(stages, configs)) {
      std::vector<Ints> results(cases.size(), Ints(8));
      Bindings outputs;
      for (Ints& result : results)
        outputs.push_back({std::to_string(outputs.size()), view(result, {2, 4})});
      program.run(inputs, outputs);
      for (std::size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(results[i], cases[i].second);
    }
  }

  Pipeline p;
};
HEADRACE_ON_EVERY_DEVICE(Meaning);

TEST_P(Meaning, EdgeRulesApplyAtAnInputsBorder) {
  const Ints x{1, 2, 3, 4, 5, 6, 7, 8};
  expect_edge_rules(p.input<int, 2>("x"), {{"x", view(x, {2, 4})}}, "",
                    {R"("kind": "direct", "tile": [1, 2])"});
}

TEST_P(Meaning, EdgeRulesApplyAtTheBorderOfASourceThatIsFusedAway) {
  std::vector<std::string> configs{R"("kind": "tile", "tile": [1, 3])",
                                   R"("kind": "direct", "tile": [1, 2])"};
  if (GetParam() != DeviceKind::cpu) configs.emplace_back(R"("kind": "march")");
  expect_edge_rules(p.stage(sample::Count{}, shape(2, 4), position()), {}, R"("Count", )", configs);
}

TEST_P(Meaning, AMirrorFoldsAgainInANarrowSource) {
  const auto row = p.stage(sample::Count{}, shape(1, p.param("width", 1)), position());
  p.output("y", p.stage(sample::Digits{}, around(row, {{0, 0}, {-2, 2}}, Edge::mirror)));
  const bool on_cpu = GetParam() == DeviceKind::cpu;
  for (const Program& program :
       programs(R"("Count", "Digits")",
                {on_cpu ? R"("kind": "tile", "tile": [1, 2])" : R"("kind": "march")"})) {
    for (const Ints& expected : {Ints{11111}, {12121, 21212}, {32123, 21232, 12321}}) {
      Ints y(expected.size());
      program.run({}, {{"y", view(y, {1, y.size()})}}, {{"width", std::ssize(y)}});
      EXPECT_EQ(y, expected);
    }
  }
}

TEST_P(Meaning, AnExplicitShapeMayExceedItsSource) {
  const auto x = p.input<int, 2>("x");
  p.output("y", p.stage(sample::Digits{}, shape(x.extent(0) + 1, p.param("width", 5)),
                        around(x, 0, {Edge::constant, Edge::mirror}).fill(9)));
  const Ints values{1, 2, 3};
  for (const Program& program : programs()) {
    Ints y(10);
    program.run({{"x", view(values, {1, 3})}}, {{"y", view(y, {2, 5})}});
    EXPECT_EQ(y, (Ints{1, 2, 3, 2, 1, 9, 9, 9, 9, 9}));
    Ints narrow(4);
    program.run({{"x", view(values, {1, 3})}}, {{"y", view(narrow, {2, 2})}}, {{"width", 2}});
    EXPECT_EQ(narrow, (Ints{1, 2, 9, 9}));
  }
}

TEST_P(Meaning, RankZeroIsOneElementAFrame) {
  p.output("sum", p.stage(sample::Add{}, at(p.input<int, 0>("a")), at(p.input<int, 0>("b"))));
  const Ints a{1, 2, 3};
  const int b = 40;
  for (const Program& program : programs()) {
    Ints sum(3);
    program.run({{"a", view(a.data(), {})}, {"b", view(&b, {})}}, {{"sum", view(sum.data(), {})}});
    EXPECT_EQ(sum, (Ints{41, 0, 0}));
    program.run({{"a", view(a, {3})}, {"b", view(&b, {})}}, {{"sum", view(sum, {3})}});
    EXPECT_EQ(sum, (Ints{41, 42, 43}));
  }
}

TEST_P(Meaning, CarriesChangeTogether) {
  const auto [a, b] =
      p.iterate(p.param("steps", 0), std::tuple(p.input<int, 0>("a"), p.input<int, 0>("b")),
                [](auto first, auto second) { return std::tuple(second, first); });
  p.output("a", a);
  p.output("b", b);
  const Ints before{1, 2};
  for (const Program& program :
       programs(R"("copy", "copy#2")", {R"("kind": "direct", "tile": [1], "steps": 3)"})) {
    for (int steps = 0; steps < 8; ++steps) {
      Ints after(2);
      program.run({{"a", view(&before[0], {})}, {"b", view(&before[1], {})}},
                  {{"a", view(&after[0], {})}, {"b", view(&after[1], {})}}, {{"steps", steps}});
      EXPECT_EQ(after, steps % 2 == 0 ? before : (Ints{2, 1})) << steps << " steps";
    }
  }
}

TEST_P(Meaning, StepCountsTheInnermostLoop) {
  const auto append = [&](auto a) { return p.stage(sample::AppendStep{}, at(a), step()); };
  p.output("y", p.iterate(2, p.input<int, 0>("x"), [&](auto a) {
    return append(p.iterate(p.param("inner", 3), a, append));
  }));
  const std::string groups =
      R"({"stages": ["AppendStep"], "kind": "direct", "tile": [1], "steps": 2},
                                {"stages": ["AppendStep#2"], "kind": "direct", "tile": [1]})";
  const int x = 9;
  for (const Options& options : {Options{.checked = true}, Options{plan_of(device(), groups)}}) {
    const Program program = compile(p, device(), options);
    int y = 0;
    program.run({{"x", view(&x, {})}}, {{"y", view(&y, {})}});
    EXPECT_EQ(y, 9'123'1'123'2);
    program.run({{"x", view(&x, {})}}, {{"y", view(&y, {})}}, {{"inner", 0}});
    EXPECT_EQ(y, 9'1'2);
  }
}

TEST_P(Meaning, ElementsKeepTheirTypesWhenFused) {
  const auto bgr = p.stage(sample::Reverse{}, at(p.input<sample::Rgb, 2>("rgb")));
  const auto rounded = p.stage(sample::Plus2048{}, at(p.stage(sample::WrappingSum{}, at(bgr))));
  p.output("bgr", bgr);
  p.output("half", rounded);
  p.output("complex", p.stage(sample::Rotate{{1, -2}}, at(rounded)));
  const std::vector<std::uint8_t> rgb{200, 50, 9, 0, 1, 4};
  for (const Program& program : programs(R"("Reverse", "WrappingSum", "Plus2048", "Rotate")",
                                         {R"("kind": "direct", "tile": [1, 32])"})) {
    std::vector<std::uint8_t> reversed(6);
    std::vector<half> halves(2);
    std::vector<std::complex<float>> turned(2);
    program.run({{"rgb", view(rgb, {1, 2, 3})}}, {{"bgr", view(reversed, {1, 2, 3})},
                                                  {"half", view(halves, {1, 2})},
                                                  {"complex", view(turned, {1, 2})}});
    EXPECT_EQ(reversed, (std::vector<std::uint8_t>{9, 50, 200, 4, 1, 0}));
    // 259 wraps to 3, and both 2051 and 2053 round to the even half between them.
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(static_cast<float>(halves[i]), 2052);
      EXPECT_EQ(turned[i], std::complex<float>(2052, -4104));
    }
    EXPECT_ERROR("needs a dense last axis of 3", program.run({{"rgb", view(rgb, {1, 3, 2})}}, {}));
    EXPECT_ERROR("input 'rgb' has shape (1, 2, 3) and strides (6, 1, 2)",
                 program.run({{"rgb", view(rgb.data(), {1, 2, 3}, {6, 1, 2})}}, {}));
  }
}

Pipeline follow_pipeline() {
  Pipeline p;
  p.output("y", p.stage(sample::Follow{}, around(p.input<int, 2>("x"), 2, Edge::wrap),
                        at(p.input<int, 2>("shift"))));
  return p;
}

TEST_P(Meaning, OffsetsMayDependOnData) {
  constexpr int kSide = 40;
  const Shape shape{kSide, kSide};
  Ints x(kSide * kSide);
  std::iota(x.begin(), x.end(), 0);
  Ints shifts;
  Ints expected;
  for (const int i : x) {
    const int shift = shifts.emplace_back(i % 5 - 2);
    expected.push_back((i / kSide + shift + kSide) % kSide * kSide + (i - shift + kSide) % kSide);
  }
  Ints y(x.size());
  compile(follow_pipeline(), make_device(GetParam(), {.check_with_nvrtc = true}))
      .run({{"x", view(x, shape)}, {"shift", view(shifts, shape)}}, {{"y", view(y, shape)}});
  EXPECT_EQ(y, expected);
}

TEST(ComputedOffsets, GetNoMarchingKernelWithLocalMemory) {
  if (!has_nvrtc()) GTEST_SKIP() << "NVRTC is not installed";
  const std::string text = compile(follow_pipeline(), emulated_gpu({.check_with_nvrtc = true}))
                               .explain({{"x", {4096, 4096}}, {"shift", {4096, 4096}}});
  // Another kind may spill a few registers; a march would keep its whole window in memory.
  const std::size_t bytes = std::stoul(text.substr(text.find("local memory ") + 13));
  EXPECT_LE(bytes, text.find("kind march") != std::string::npos ? 0U : 32U) << text;
}

TEST(CheckedMode, DividesAsKernelsDo) {
  Pipeline p;
  p.output("y", p.stage(dividing::Quotient{}, at(p.input<int, 1>("a")), at(p.input<int, 1>("b"))));
  const Ints a{7, 7, INT_MIN};
  const Ints b{2, 0, -1};
  for (const bool checked : {false, true}) {
    Ints y(3, -1);
    compile(p, Device::cpu(), {.checked = checked})
        .run({{"a", view(a, {3})}, {"b", view(b, {3})}}, {{"y", view(y, {3})}});
    EXPECT_EQ(y, (Ints{3, 0, INT_MIN})) << checked;
  }
}

TEST(CheckedMode, SaturatesAResultAsKernelsDo) {
  Pipeline p;
  const auto x = p.input<float, 1>("x");
  p.output("y", p.stage(Truncated{}, at(x)));
  const std::vector<float> values{7.5F, 1e10F, -1e10F};
  for (const bool checked : {false, true}) {
    Ints y(3, -1);
    compile(p, Device::cpu(), {.checked = checked})
        .run({{"x", view(values, {3})}}, {{"y", view(y, {3})}});
    EXPECT_EQ(y, (Ints{7, INT_MAX, INT_MIN})) << checked;
  }
}

TEST(CheckedMode, NamesTheStageAndTheOffsetAndWritesNothing) {
  const Ints values{0, 1, 3};
  Ints y(3, -1);
  const auto run = [&](const Pipeline& p) {
    compile(p, Device::cpu(), {.checked = true})
        .run({{"x", view(values, {1, 3})}, {"shift", view(values, {1, 3})}},
             {{"y", view(y, {1, 3})}});
  };
  EXPECT_ERROR("stage 'Follow' reads input 'x' at offset (3, -3), outside its window",
               run(follow_pipeline()));
  Pipeline p;
  p.output("y", p.stage(sample::Follow{},
                        around(p.input<int, 2>("x"), 3, Edge::wrap).taps({{0, 0}, {3, -3}}),
                        at(p.input<int, 2>("shift"))));
  EXPECT_ERROR("stage 'Follow' reads input 'x' at offset (1, -1), which is not among its taps",
               run(p));
  EXPECT_EQ(y, Ints(3, -1));
}

}  // namespace
}  // namespace headrace::test
