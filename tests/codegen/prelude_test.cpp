#include <headrace/detail/stage_headers.hpp>
#include <headrace/headrace.hpp>

#include "codegen/probe.hpp"
#include "codegen/stages/standard_library.hpp"

namespace headrace::test {
namespace {

class Prelude : public NvrtcTest {};

TEST_F(Prelude, AgreesWithTheHostAtCompileTime) {
  EXPECT_GT(compile("stages::Integers", "int").registers, 0);
  EXPECT_GT(compile("stages::Reals<float>", "float").registers, 0);
  EXPECT_GT(compile("stages::Reals<double>", "double").registers, 0);
}

TEST_F(Prelude, SortsAWindowInRegisters) {
  EXPECT_EQ(compile("stages::MedianOfNine", "float").local_bytes, 0);
}

TEST_F(Prelude, EachHeaderStandsAlone) {
  for (const auto& [header, expression] : std::initializer_list<std::array<std::string, 2>>{
           {"algorithm", "std::max<std::size_t>(x(), std::abs(1))"},
           {"array", "std::min<std::int64_t>(std::array{x()}[0], uint8_t{1})"},
           {"bit", "std::popcount(1U)"},
           {"cmath", "std::sqrt(x()) + fmax(x(), 0) + std::numeric_limits<float>::min()"},
           {"complex", "std::abs(std::complex<float>(x()))"},
           {"math.h", "sqrt(x()) + abs(x()) + isnan(x())"},
           {"numeric", "std::accumulate(\"a\", \"a\", x())"},
           {"stddef.h", "size_t{1}"},
           {"stdint.h", "uint16_t{1}"},
           {"stdlib.h", "abs(x())"},
           {"tuple", "std::get<0>(std::tuple(x()))"}}) {
    // The host's headers are out of reach of such macros, and so must ours be.
    const std::string text = "#define T 1\n#define N 2\n#include <" + header +
                             ">\nstruct S { float operator()(auto x) const { return " + expression +
                             "; } };";
    const detail::StageHeaders headers(1, {{"s.hpp", text, {}}}, {});
    EXPECT_EQ(error_of([&] { compile("S", "float"); }), "no error") << header;
  }
}

TEST_F(Prelude, NamesAHeaderThatItLacks) {
  const detail::StageHeaders headers(1, {{"/my/s.hpp", "\n#include <vector>\nstruct S {};", {}}},
                                     {});
  const std::string message = error_of([&] { compile("S", "float"); });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "/my/s.hpp(2)", message);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "<vector> is not available", message);
}

TEST(PreludeCost, IsPaidOnlyForWhatIsIncluded) {
  const auto has = [](const std::string& type, const std::string& header) {
    codegen::Source source;
    usercode::append_user_code(source, std::vector{type}, plan::Target::gpu);
    return std::ranges::count(source.prelude, "usercode/prelude/" + header,
                              &codegen::SourceFile::name) > 0;
  };
  EXPECT_FALSE(has("float", "cstddef.hpp"));
  EXPECT_TRUE(has("std::array<float, 3ul>", "array.hpp"));
  EXPECT_FALSE(has("std::array<float, 3ul>", "cmath.hpp"));
}

class StandardLibrary : public DeviceTest {
 protected:
  template <class Stage, class In>
  auto run_stage(const Stage& stage, const std::vector<In>& in) {
    Pipeline p;
    p.output("out", p.stage(stage, at(p.input<In, 1>("in"))));
    std::vector<std::invoke_result_t<Stage, In (*)()>> out(in.size());
    const Shape shape{std::ssize(in)};
    compile(p, device(), {.exact = true})
        .run({{"in", view(in, shape)}}, {{"out", view(out, shape)}});
    return out;
  }

  template <class T>
  void expect_host_reals(double tolerance) {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> in{
        0, -0.F, 0.3F, -0.75, 2.5, -7.25, Limits::infinity(), Limits::quiet_NaN()};
    const auto on_host = [](T x) { return stages::Reals<T>()([=] { return x; }); };
    const auto out = run_stage(stages::Reals<T>(), in);
    for (std::size_t i = 0; i < in.size(); ++i) {
      const auto expected = on_host(in[i]);
      for (std::size_t k = 0; k < expected.size(); ++k) {
        if (out[i][k] == expected[k] || (std::isnan(out[i][k]) && std::isnan(expected[k])))
          continue;
        EXPECT_LE(std::abs(out[i][k] / expected[k] - 1), tolerance)
            << "result " << k << " at " << in[i] << ": " << out[i][k] << ", not " << expected[k];
      }
    }
  }
};
// The emulator would use the host's own library, as the CPU does.
HEADRACE_ON_DEVICES(StandardLibrary, DeviceKind::cpu, DeviceKind::gpu);

TEST_P(StandardLibrary, GivesTheHostsIntegers) {
  const std::vector<int> in{0, 1, -1, 5, 96, -999, 1 << 20};
  const auto out = run_stage(stages::Integers(), in);
  for (std::size_t i = 0; i < in.size(); ++i) {
    EXPECT_EQ(out[i], stages::Integers()([&] { return in[i]; })) << in[i];
  }
}

TEST_P(StandardLibrary, GivesTheHostsFloats) { expect_host_reals<float>(2e-5); }
TEST_P(StandardLibrary, GivesTheHostsDoubles) { expect_host_reals<double>(1e-13); }

}  // namespace
}  // namespace headrace::test
