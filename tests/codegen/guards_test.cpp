#include <fmt/core.h>

#include <climits>
#include <cmath>

#include <headrace/detail/stage_headers.hpp>

#include "codegen/probe.hpp"
#include "usercode/unset_locals.hpp"

namespace headrace::test {
namespace {

using Operands = std::array<long, 2>;
constexpr const char* kOperands = "std::array<long, 2ul>";

/// Of a kernel that calls `S`, which `text` defines as "s.hpp".
std::string compile_error_of(const Device& device, std::string_view text) {
  const detail::StageHeaders headers(1, {{"s.hpp", text, {}}}, {});
  return error_of([&] { probe<int>(device, "S", "int", std::vector{0}); });
}

class Guards : public DeviceTest {};
// The emulator would use the host's compiler, as the CPU does.
HEADRACE_ON_DEVICES(Guards, DeviceKind::cpu, DeviceKind::gpu);

TEST_P(Guards, DivisionHasAResultAtEveryWidth) {
  using Four = std::array<long, 4>;
  const auto out = probe<std::array<Four, 5>>(
      device(), "divisions::Widths", kOperands,
      std::vector<Operands>{{17, 5}, {17, 0}, {-128, -1}, {INT_MIN, -1}, {LONG_MIN, -1}});
  for (const Four& results : out[0]) EXPECT_EQ(results, (Four{3, 2, 3, 2}));
  for (const Four& results : out[1]) EXPECT_EQ(results, Four{});
  EXPECT_EQ(out[2][0], (Four{-128, 0, -128, 0}));
  EXPECT_EQ(out[2][4], (Four{128, 0, 128, 0}));
  EXPECT_EQ(out[3][2], (Four{INT_MIN, 0, INT_MIN, 0}));
  EXPECT_EQ(out[3][3], (Four{0, 1L << 31, 0, 1L << 31}));
  EXPECT_EQ(out[4][4], (Four{LONG_MIN, 0, LONG_MIN, 0}));
}

TEST_P(Guards, DivisionHasAResultInEveryForm) {
  using All = std::array<long, 11>;
  const auto out = probe<All>(device(), "divisions::Forms", kOperands,
                              std::vector<Operands>{{47, 5}, {47, 0}, {INT_MIN, -1}});
  EXPECT_EQ(out[0], (All{9, 9, 9, 9, 9, 2, 2, 4, 4, 4, 0}));
  EXPECT_EQ(out[1], (All{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_EQ(out[2],
            (All{INT_MIN, INT_MIN, INT_MIN, INT_MIN, INT_MIN, 0, 0, -18, 11, INT_MIN / 10, 0}));
}

TEST_P(Guards, DivisionHasAResultInRareForms) {
  using All = std::array<long, 14>;
  const auto out = probe<All>(device(), "rare::Forms", kOperands,
                              std::vector<Operands>{{47, 5}, {47, 0}, {INT_MIN, -1}});
  constexpr long kLeast = INT_MIN;
  EXPECT_EQ(out[0], (All{9, 9, 2, 47, 9, 9, 52, 2, 9, 9, 9, 9, 23, -4}));
  EXPECT_EQ(out[1], (All{0, 0, 0, 47, 0, 0, 47, 0, 0, 0, 0, 0, 23, -4}));
  EXPECT_EQ(out[2], (All{kLeast, kLeast, 0, kLeast, kLeast, kLeast, kLeast + 1, 0, kLeast, kLeast,
                         kLeast, kLeast, kLeast / 2, -4}));
}

TEST_P(Guards, ADivisionThatCannotBeGuardedIsRefused) {
  const auto error_for = [&](std::string_view type) {
    return compile_error_of(device(), fmt::format(R"(
      auto in_turn({} a, auto... by) {{ return (a /= ... /= by); }}
      struct S {{ int operator()(auto x) const {{ return in_turn(1, {}(x())); }} }};)",
                                                  type, type));
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "cannot be guarded", error_for("int"));
  EXPECT_EQ(error_for("float"), "no error");
}

TEST_P(Guards, AFloatThatIsReturnedAsAnIntegerSaturates) {
  using All = std::array<long, 10>;
  const auto out = probe<All>(device(), "results::All", "float",
                              std::vector<float>{7.9F, 3e9F, -3e9F, std::nanf("")});
  EXPECT_EQ(out[0], (All{7, 7, 7, 7, 7, 7, 7, 7, 7, 7}));
  EXPECT_EQ(out[1], (All{255, INT_MAX, 32767, 127, 255, 255, 255, 32767, 255, 255}));
  EXPECT_EQ(out[2], (All{0, INT_MIN, -32768, -128, 0, 0, 0, -32768, 0, 0}));
  EXPECT_EQ(out[3], All{});
}

TEST(Pointers, AreFoundAtAnyDepth) {
  const auto error_in = [](std::string_view members, const std::string& type = "S") {
    const std::string text = fmt::format(R"(#include <array>
      using Row = const float*;
      struct Cursor {{ Cursor(); float x, *at; }};
      template <class T, class U = int> struct Box {{ T item; U get() const {{ U* u; return *u; }} }};
      struct S {} ;)",
                                         members);
    const detail::StageHeaders headers(1, {{"s.hpp", text, {}}}, {});
    return error_of([&] { probe_source(type, "int", plan::Target::cpu); });
  };
  for (const char* members :
       {"{ const float* p[2]; }", "{ std::array<Row, 2> p; }", "{ S(int& n) : p{n} {} int& p; }",
        "{ private: Box<Row> n, m; int (*p)(int); }", "{ std::span<int> p{}; }"}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "reference in 'p'", error_in(members)) << members;
  }
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "in 'at'", error_in(": Box<Cursor> {}"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "in 'item'", error_in("{}", "Box<float const*, int>"));
  for (const char* members :
       {"{ std::array<int, 2 * 3> a; int b[2 * 3], c = 2 * 3; }", "{ Box<int, Cursor> b; }",
        "{ static constexpr Row kNone = nullptr; Row first(Row p) const { Row q = p; return q; } }",
        "{ struct Inner { Row p; }; using P = int*; S operator*(S s) const; operator Row(); }",
        "{\n#if 0\nRow p;\n#endif\n}"}) {
    EXPECT_EQ(error_in(members), "no error") << members;
  }
}

TEST(GuardsOnTheHost, ReachIntoItsLibrary) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer stops at the division, before the guard";
  const detail::StageHeaders headers(1,
                                     {{"s.hpp",
                                       R"(#include <array>
    #include <functional>
    using namespace std;
    struct S {
      array<long, 4> operator()(auto x) const {
        const auto [a, b] = x();
        return {divides<long>()(a, b), modulus<int>()(a, b), divides<unsigned char>()(a, b),
                modulus<unsigned>()(a, b)};
      }
    };)",
                                       {}}},
                                     {});
  using Four = std::array<long, 4>;
  EXPECT_EQ(probe<Four>(Device::cpu(), "S", kOperands,
                        std::vector<Operands>{{47, 5}, {47, 0}, {LONG_MIN, -1}}),
            (std::vector<Four>{{9, 2, 9, 2}, {}, {LONG_MIN, 0, 0, 0}}));
}

TEST_P(Guards, ABitFieldIsStillPromotedInAMacro) {
  EXPECT_EQ(compile_error_of(device(), R"(#define OVER(a, b) ((a) / (b))
    constexpr struct { unsigned n : 3; } kBits{2};
    static_assert(OVER(-8, kBits.n) == -4);
    struct S { int operator()(auto x) const { return OVER(x(), kBits.n); } };)"),
            "no error");
}

TEST_P(Guards, AnErrorIsShortAndInTheUsersTerms) {
  const std::string message = compile_error_of(device(), R"(#include <algorithm>
#ifdef NOT_DEFINED
#include <iostream>
#endif
struct S {
  int operator()(auto x) const { return 7 / x() + std::max(x(), 0.5); }
};)");
  const bool gpu = GetParam() == DeviceKind::gpu;
  EXPECT_TRUE(message.starts_with(gpu ? "s.hpp(6): error: " : "s.hpp:6:")) << message;
  EXPECT_LT(message.size(), 500U) << message;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "return 7 / x() + std::max(x(), 0.5); }\n", message);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "must have one type", message);
}

TEST_P(Guards, ALocalThatIsReadBeforeItIsSetIsNamed) {
  for (const char* statements : {"int total; return total + x();",
                                 "int total; for (int i : {1, 2}) total += x(); return total;"}) {
    const std::string message = compile_error_of(
        device(), fmt::format("#include <initializer_list>\nstruct S {{ int operator()(auto x) "
                              "const {{ {} }} }};",
                              statements));
    EXPECT_TRUE(message.starts_with("s.hpp:2") || message.starts_with("s.hpp(2)")) << message;
    EXPECT_LT(message.find("total"), message.find('\n')) << message;
  }
}

TEST_P(Guards, ALocalThatIsOnlySuspectedIsLetPass) {
  EXPECT_EQ(compile_error_of(device(), R"(struct S { int operator()(auto x) const {
    int last, maybe, idle, sum = 0;
    (void)idle;
    if (x() > 0) maybe = x();
    for (int i = 0; i < 3; ++i) { if (i > 0) sum += last; last = x(); }
    return x() > 0 ? maybe : sum; } };)"),
            "no error");
}

TEST_P(Guards, AMutableGlobalIsFoundWithinAMacro) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "\"n_calls\" is a mutable global",
                      compile_error_of(device(), R"(#define COUNTER(name) inline int n_##name = 0;
    COUNTER(calls)
    struct S { int operator()(auto x) const { return x() + n_calls; } };)"));
}

std::string unset_reads_in(std::string_view statements) {
  const std::string text = fmt::format("void f() {{ {} }}", statements);
  std::string names;
  for (const auto name : usercode::find_unset_reads(usercode::lex(text), {"hidden"})) names += name;
  return names;
}

TEST(UnsetLocals, AreFoundInLoops) {
  for (const char* text : {"float s; for (int i = 0; i < n; ++i) s += a(i);",
                           "double k = 1, s; while (g()) { s = s * k + 1; }",
                           "int s; for (int i : r) if (a(i) > 0) ++s; return s;",
                           "float s; for (int i : r) if (a(i) > s) s = a(i);",
                           "std::uint8_t s; for (int i : r) s = std::max(s, a(i));",
                           "float s[3]; for (int c : r) s[c] += a(c); g(s);",
                           "std::array<int, 3> s; for (int c : r) s[c] += a(c);"}) {
    EXPECT_EQ(unset_reads_in(text), "s") << text;
  }
}

TEST(UnsetLocals, AreNotMadeUp) {
  for (const char* text :
       {"float s; s = 0; s += 1;", "float s; set(s); s += 1;", "float s; g(&s); s += 1;",
        "float s; float& r = s; r = 0; s += 1;", "float s[2]; fill(s + 0, s + 2, 0); s[0] += 1;",
        "float s; auto add = [&] { s += 1; }; s = 0; add();",
        "float s; for (int i : r) s = i == 0 ? a(i) : s + a(i);",
        "float s; for (int i : r) if (i == 0 || a(i) > s) s = a(i);",
        "float s; for (int i : r) { if (i > 0) t += s * 2; s = a(i); }",
        "int s; for (int i = 0; i < n; i += s + 1) s = a(i);", "int s; for (; g(); s++) s = a();",
        "int s; for (s = 0; s < n; ++s) {}", "int s; { int s = 1; s += 1; }",
        "int s; p.s += 1; q->s += 1; n = sizeof(s + 1);",
        "struct A { int s; void add() { s += 1; } };", "static int s; s += 1;",
        "int hidden; CLEAR; hidden += 1;", "int s;\n#if A\ns += 1;\n#endif\n"}) {
    EXPECT_EQ(unset_reads_in(text), "") << text;
  }
}

class GuardsUnderNvrtc : public NvrtcTest {
 protected:
  std::string error_in(std::string_view statements) const {
    const std::string text = fmt::format(
        "#include <array>\nstruct S {{ int operator()(auto x) const {{ {} }} }};", statements);
    const detail::StageHeaders headers(1, {{"s.hpp", text, {}}}, {});
    return error_of([&] { compile("S", "int"); });
  }
};

TEST_F(GuardsUnderNvrtc, EveryFormCompiles) {
  EXPECT_GT(compile("divisions::Widths", kOperands).registers, 0);
  EXPECT_GT(compile("divisions::Forms", kOperands).registers, 0);
  EXPECT_GT(compile("rare::Forms", kOperands).registers, 0);
  EXPECT_GT(compile("results::All", "float").registers, 0);
}

TEST_F(GuardsUnderNvrtc, RefuseAnUnsetLocal) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "\"n\" is used before", error_in("int n; return n;"));
  EXPECT_EQ(error_in("int n; (void)n; return 1;"), "no error");
}

TEST_F(GuardsUnderNvrtc, RefuseAnIndexThatMayBeOutOfRange) {
  EXPECT_EQ(error_in("return std::array{4, 5}.at(x() & 1);"), "no error");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "out_of_range",
                      error_in("return std::array{4, 5}.at(x());"));
}

TEST_F(GuardsUnderNvrtc, RefuseAnIncludeThatIsNotFollowed) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "#include NAME is not followed",
                      error_in("\n#define NAME <array>\n#include NAME\nreturn 1;"));
}

}  // namespace
}  // namespace headrace::test
