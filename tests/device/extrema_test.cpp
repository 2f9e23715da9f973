#include "device/extrema.hpp"

#include <fmt/core.h>

#include <random>

#include <headrace/headrace.hpp>

#include "device/cancellation.hpp"
#include "device/cuda/negated_extrema.hpp"
#include "device/cuda/nvrtc.hpp"
#include "support/devices.hpp"

namespace headrace::test {
namespace {

/// The body finds `a`, `b`, `c` and `d` loaded.
std::optional<std::string> guarded_ptx(const std::string& body) {
  return device::cuda::guard_negated_extrema(R"(
.visible .entry headrace_kernel(.param .u64 headrace_kernel_param_0) {
  .reg .b32 a, b, c, d, n, t, r; /* max.s32; */ .local .b32 depot;
  ld.param.u64 p, [headrace_kernel_param_0];  // neg.s32 a, a;
  ld.global.v4.b32 {a, b, c, d}, [p];
)" + body + "\nret; }");
}

TEST(NegatedExtrema, AreFoundInEveryFormThatTheAssemblerSeesThrough) {
  for (const std::string negation : {
           "neg.s32 n, b;",
           "sub.s32 n, 0, b;",
           "mov.u32 t, 0; sub.s32 n, t, b;",
           "mul.lo.s32 n, b, -1;",
           "mad.lo.s32 n, b, 0xFFFFFFFF, 0;",
           "not.b32 r, b; add.s32 n, r, 1;",
           "sub.s32 r, d, b; sub.s32 n, r, d;",
           "add.s32 r, d, b; sub.s32 n, d, r;",
           "sub.s32 r, 5, b; add.s32 n, r, -5;",
           "sub.s32 r, d, b; neg.s32 n, r;",
           "neg.s32 r, b; and.b32 n, r, -1;",
           "neg.s32 r, b; selp.b32 n, d, r, P;",
           "neg.s32 r, b; st.local.b32 [depot], r; ld.local.b32 n, [depot];",
           "neg.s32 r, b; st.param.b32 [param0+0], r; } .func f() { .reg .b32 n; "
           "ld.param.b32 n, [f_param_0];",
           "mov.b32 n, b; @!P neg.s32 n, n;",
           "mov.u32 i, 0; $L__BB0_1: sub.s32 n, i, b; add.s32 i, i, 1;",
           "mov.u32 i, 0; $L__BB0_1: neg.s32 r, b; add.s32 n, r, i; add.s32 i, i, 1;",
           "selp.b32 s, 1, -1, P; mul.lo.s32 n, s, b;",
       }) {
    for (const char* chain : {"max.s32 x, a, n; max.s32 y, x, c;",
                              "min.s32 x, n, a; mov.b32 z, x; min.relu.s32 y, c, z;",
                              "max.s16 x, a, c; max.s16 y, x, n;", "$L__BB0_2: max.s32 a, a, n;"}) {
      const std::string guarded = guarded_ptx(negation + chain).value_or("");
      EXPECT_NE(guarded.find("headrace_guarded0, n;"), std::string::npos) << negation << chain;
    }
  }
}

TEST(NegatedExtrema, LeaveOtherKernelsAlone) {
  for (const char* body : {
           "max.s32 t, a, b; max.s32 r, t, c;",
           "neg.s32 n, b; max.s32 r, a, n;",
           "neg.s32 n, b; max.s32 t, a, n; min.s32 r, t, b;",
           "neg.s32 n, b; max.u32 t, a, n; max.u32 r, t, c;",
           "neg.f32 n, b; max.f32 t, a, n; max.f32 r, t, c;",
           "sub.s32 n, d, b; max.s32 t, a, n; max.s32 r, t, c;",
           "sub.s32 n, 255, b; max.s32 t, a, n; max.s32 r, t, c;",
           "abs.s32 n, b; max.s32 t, a, n; max.s32 r, t, c;",
           "max.s32 t, a, b; max.s32 r, t, c; neg.s32 n, r;",
           "neg.s32 n, b; } .func f() { .reg .b32 n; max.s32 t, a, n; max.s32 r, t, c;",
       }) {
    EXPECT_EQ(guarded_ptx(body), std::nullopt) << body;
  }
}

TEST(NegatedExtrema, AreAssembledAgainWithAReportHereAndInAWorker) {
  if (!has_nvrtc()) GTEST_SKIP() << "no NVRTC";
  const auto source = [](const char* sign) {
    codegen::Source own;
    own.text = fmt::format(R"(extern "C" __global__ void headrace_kernel(int* a, short* h) {{
      int spilled[64];
      for (int i = 0; i < a[3]; ++i) spilled[a[i] % 64] = i;
      asm volatile("// \"quoted\" \\ %%");
      h[0] = max(max(h[1], short({0}h[2])), int(h[3]));
      a[0] = max(max(spilled[a[0]], {0}a[1]), a[2]); }})",
                           sign);
    return own;
  };
  const device::cuda::NvrtcCompiler compiler(90);
  const device::cuda::Cubin cubin = compiler.compile_with_report(source("-"));
  EXPECT_EQ(cubin.guarded, std::stod(compiler.version()) < 13.4);
  EXPECT_EQ(cubin.bytes.find("headrace_zero") != std::string::npos, cubin.guarded);
  EXPECT_GT(cubin.registers, 4);
  EXPECT_EQ(cubin.local_bytes, 256);
  EXPECT_FALSE(compiler.compile_with_report(source("+")).guarded);
  EXPECT_FALSE(device::cuda::NvrtcCompiler(80).compile_with_report(source("-")).guarded);

  const std::stop_source cancellation;
  const device::CancellationScope scope(cancellation.get_token());
  EXPECT_EQ(compiler.compile(source("-")), cubin.bytes);
}

TEST(NegatedExtrema, KeepKernelsThatWereStoredUnguardedOutOfUse) {
  const auto settings = [](int architecture) {
    return device::cuda::AbsentNvrtc(architecture, "").settings({});
  };
  const std::string rest = " -std=c++20 -default-device --ptxas-options=-v --fmad=true";
  EXPECT_EQ(settings(80), "--gpu-architecture=sm_80" + rest);
  for (const int architecture : {90, 100, 103})
    EXPECT_NE(settings(architecture), fmt::format("--gpu-architecture=sm_{}", architecture) + rest);
}

class Extrema : public DeviceTest {
 protected:
  static constexpr int kSize = 1000;

  std::vector<int> draw() {
    std::vector<int> values(kSize);
    for (int& value : values) value = std::uniform_int_distribution(-100, 100)(random_);
    return values;
  }

 private:
  std::mt19937 random_{1};
};
HEADRACE_ON_DEVICES(Extrema, DeviceKind::gpu);

TEST_P(Extrema, KeepTheirMinusInEverySpelling) {
  using extrema::Results;
  std::array<std::vector<Results>, 3> in;
  for (std::vector<Results>& rows : in) {
    for (rows.reserve(kSize); rows.size() < kSize;)
      std::copy_n(draw().begin(), extrema::kSpellings, rows.emplace_back().begin());
  }
  Pipeline p;
  p.output("y", p.stage(extrema::EverySpelling{}, at(p.input<Results, 1>("a")),
                        at(p.input<Results, 1>("b")), at(p.input<Results, 1>("c"))));
  std::vector<Results> y(kSize);
  compile(p, device())
      .run({{"a", view(in[0], {kSize})}, {"b", view(in[1], {kSize})}, {"c", view(in[2], {kSize})}},
           {{"y", view(y, {kSize})}});
  for (int spelling = 0; spelling < extrema::kSpellings; ++spelling) {
    int wrong = 0;
    for (int i = 0; i < kSize; ++i) {
      const int right =
          extrema::spelled(spelling, in[0][i][spelling], in[1][i][spelling], in[2][i][spelling]);
      wrong += y[i][spelling] != right ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << "spelling " << spelling;
  }
}

TEST_P(Extrema, KeepTheirMinusAcrossStagesStepsAndLoops) {
  constexpr int kSteps = 7;
  Pipeline p;
  const auto a = p.input<int, 1>("a");
  const auto b = p.input<int, 1>("b");
  const auto c = p.input<int, 1>("c");
  const auto largest = [&](auto first, auto negated, auto last) {
    return p.stage(extrema::Largest{}, at(first), at(p.stage(extrema::Negated{}, at(negated))),
                   at(last));
  };
  p.output("fused", largest(a, b, c));
  p.output("stepped", p.iterate(kSteps, a, [&](auto x) { return largest(b, x, c); }));
  p.output("looped", p.stage(extrema::Alternating{kSteps}, at(a), at(b)));
  const std::array in{draw(), draw(), draw()};
  std::array out{draw(), draw(), draw()};
  compile(p, device())
      .run({{"a", view(in[0], {kSize})}, {"b", view(in[1], {kSize})}, {"c", view(in[2], {kSize})}},
           {{"fused", view(out[0], {kSize})},
            {"stepped", view(out[1], {kSize})},
            {"looped", view(out[2], {kSize})}});
  for (int i = 0; i < kSize; ++i) {
    ASSERT_EQ(out[0][i], std::max({in[0][i], -in[1][i], in[2][i]}));
    int x = in[0][i];
    for (int step = 0; step < kSteps; ++step) x = std::max({in[1][i], -x, in[2][i]});
    ASSERT_EQ(out[1][i], x);
    ASSERT_EQ(out[2][i],
              extrema::Alternating{kSteps}([&] { return in[0][i]; }, [&] { return in[1][i]; }));
  }
}

}  // namespace
}  // namespace headrace::test
