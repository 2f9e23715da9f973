#include <headrace/detail/stage_headers.hpp>

#include "codegen/probe.hpp"
#include "usercode/declarations.hpp"

namespace headrace::test {
namespace {

using detail::StageHeaders;
using testing::IsNotSubstring;
using testing::IsSubstring;

/// All the text that a kernel of these types is compiled from.
std::string text_for(const std::vector<std::string>& types) {
  codegen::Source source;
  usercode::append_user_code(source, types, plan::Target::cpu);
  for (const auto& header : source.headers) source.text += header.text;
  return source.text;
}

TEST(UserCode, TakesOnlyTheHeadersAndDefinitionsItNeeds) {
  const StageHeaders headers(
      3,
      {{"a.hpp", "#include \"pixel.hpp\"\nstruct A { int n = USED; };", {{"\"pixel.hpp\"", 3}}},
       {"b.hpp", "#include \"pixel.hpp\"\nstruct A;\nstruct B {};", {{"\"pixel.hpp\"", 3}}},
       {"c.hpp", "// struct A {};\nnamespace other { struct A {}; }", {}},
       {"pixel.hpp", "#pragma once\nstruct Pixel {};", {}}},
      {{"USED", "1"}, {"IDLE", "2"}});
  const std::string a = text_for({"Pixel", "A"});
  EXPECT_PRED_FORMAT2(IsSubstring, "#define USED 1", a);
  for (const char* absent : {"b.hpp", "c.hpp", "IDLE"})
    EXPECT_PRED_FORMAT2(IsNotSubstring, absent, a);
  EXPECT_PRED_FORMAT2(IsNotSubstring, "\"a.hpp\"", text_for({"Pixel", "B"}));
}

TEST(UserCode, NamesATypeThatNoHeaderDefines) {
  const StageHeaders headers(1, {{"a.hpp", "struct Lost; template <class T> struct Of {};", {}}},
                             {});
  for (const char* type : {"Lost", "Of<Lost>", "main::{lambda(auto:1)#1}", "std::optional<int>"}) {
    const std::string message = error_of([&] { text_for({type}); });
    EXPECT_PRED_FORMAT2(IsSubstring, type, message);
    EXPECT_PRED_FORMAT2(IsSubstring, "headrace_stages", message);
  }
}

TEST(UserCode, RefusesTwoDefinitionsOfOneName) {
  const StageHeaders one(1, {{"one.hpp", "struct S { int a; };", {}}}, {});
  const StageHeaders copy(1, {{"copy.hpp", "struct S { int a; };", {}}}, {});
  EXPECT_EQ(error_of([] { text_for({"S"}); }), "no error");
  const StageHeaders two(1, {{"two.hpp", "struct S { int b; };", {}}}, {});
  EXPECT_PRED_FORMAT2(IsSubstring, "two.hpp", error_of([] { text_for({"S"}); }));
}

TEST(UserCode, RefusesOneHeaderWithTwoMeanings) {
  const StageHeaders::File file{"s.hpp", "struct S { int a = GAIN; };", {}};
  const StageHeaders one(1, {file}, {{"GAIN", "1"}});
  const StageHeaders same(1, {file}, {{"GAIN", "1"}, {"IDLE", "1"}});
  EXPECT_EQ(error_of([] { text_for({"S"}); }), "no error");
  const StageHeaders other(1, {file}, {{"GAIN", "2"}});
  EXPECT_PRED_FORMAT2(IsSubstring, "GAIN as 1 and as 2", error_of([] { text_for({"S"}); }));
}

std::string mutable_globals_in(std::string_view text) {
  std::string names;
  for (const auto name : usercode::find_declarations(usercode::lex(text).code).mutable_globals) {
    if (!names.ends_with(name)) names += name;
  }
  return names;
}

TEST(UserCode, FindsMutableGlobals) {
  for (const char* text :
       {"int n;", "inline float n = 1;", "extern int n;", "static int n[4];", "inline int n(3);",
        "namespace a::b { std::array<int, 2> n{}; }", "struct { int a; } n;",
        "struct S { static inline int n = 0; };", "template <class T> inline T n = 0;",
        "struct S { int operator()(auto x) const { static int n; return ++n; } };",
        "void f() {} thread_local int n;", "inline std::array<const int*, 2> n;",
        "inline RGB n;"}) {
    EXPECT_EQ(mutable_globals_in(text), "n") << text;
  }
}

TEST(UserCode, TakesNothingElseForAMutableGlobal) {
  for (const char* text :
       {"constexpr int a = 1 < 2, b[2] = {1, 2};",
        "int const a{1};",
        "struct S; enum class E : int;",
        "using T = int; using std::min; namespace n = std; using namespace std;",
        "template <class T = int, int N = (3 > 2)> struct S; template struct S<int>;",
        "template <class T> concept C = requires(T t) { t + 1; } && true;",
        "struct S { constexpr static int a = 1; static int f(); static S g() { return {}; } };",
        "struct S { static bool operator<(S a); int member = 0; };",
        "bool operator==(S a, S b); S operator<<(S a, int b) { int c = 0; return a; }",
        "template <class T> requires C<T> && (sizeof(T) > 1) auto f(T t) -> T { T u; return u; }",
        "template <class T> requires requires(T t) { t.a; } struct S { int a; };",
        "inline S::S(int a) : a_{a}, b_(a) { int c; }",
        "MY_CONSTANT float a = 1;",
        "constexpr auto f = [](int a) { int b = a; return b; };",
        "typedef struct { int a; } S;",
        "constexpr struct { int a; } s{1};",
        "enum { a, b }; static_assert(a < b);",
        "constexpr auto s = R\"x(\"; int a; )x\"; /* int b; */ // \\\nint c;",
        "#define LOCAL \\\n static int a;\nconstexpr int b = 1'000; constexpr char c = '}';",
        "template <class T> S(T) -> S<T>; struct alignas(16) [[nodiscard]] V final : S<V> { int a; "
        "};",
        "using Fixed = const int; static Fixed a = 1;"}) {
    EXPECT_EQ(mutable_globals_in(text), "") << text;
  }
}

constexpr std::string_view kManyKindsOfName = R"(#pragma once
#include <array>
#define STAGE(name) struct name { int n = 3; };
STAGE(Made)
typedef struct { int n = 4; } Old;
namespace { struct Hidden { int n = 5; }; }
namespace ns { inline namespace v1 {
enum class Axis { y, x };
constexpr int twice(int n) { return 2 * n; }
template <class T> struct Outer { struct Inner { int n = 6; }; };
template <Axis A, float F, auto Function, class... Parts>
struct Sum {
  int operator()(auto x) const { return int(A) + int(F) + Function(x()[0]) + (Parts{}.n + ...); }
};
}}
#ifdef NOT_DEFINED
#include <iostream>
int only_for_debugging;
#endif
#define probe a macro that must not reach the glue
)";
constexpr const char* kSumOfAll =
    "ns::v1::Sum<(ns::v1::Axis)1, (float)[40000000], &(ns::v1::twice(int)), Made, Old, "
    "(anonymous namespace)::Hidden, ns::v1::Outer<headrace::half>::Inner>";

class UserCodeOn : public DeviceTest {};
HEADRACE_ON_EVERY_DEVICE(UserCodeOn);

TEST_P(UserCodeOn, EveryKindOfNameCompiles) {
  const StageHeaders headers(1, {{"names.hpp", kManyKindsOfName, {}}}, {});
  EXPECT_EQ(probe<int>(device(), kSumOfAll, "std::array<int, 1ul>", std::vector{50})[0], 121);
}

TEST_P(UserCodeOn, TheUsersNamesWin) {
  using Float3 = std::array<float, 3>;
  EXPECT_EQ(probe<Float3>(device(), "OwnNames", "int", std::vector{2})[0], (Float3{22, 19, 330}));
}

TEST_P(UserCodeOn, AHeaderFromTwoTargetsIsDefinedOnce) {
  const StageHeaders::File shared{"shared.hpp", "#pragma once\nstruct Number { int n; };", {}};
  const StageHeaders first(1,
                           {{"a.hpp",
                             "#include <shared.hpp>\nstruct A : Number { int operator()(auto x) { "
                             "return x().get() + K; } };",
                             {{"<shared.hpp>", 1}}},
                            shared},
                           {{"K", "1"}});
  const StageHeaders second(
      1,
      {{"b.hpp",
        "#include \"../shared.hpp\"\nstruct B : Number { int get() const { return n * K; } };",
        {{"\"../shared.hpp\"", 1}}},
       shared},
      {{"K", "10"}});
  EXPECT_EQ(probe<int>(device(), "A", "B", std::vector{4})[0], 41);
}

TEST_P(UserCodeOn, ErrorsShowTheUsersFileAndLine) {
  const StageHeaders headers(
      1,
      {{"/my dir/s.hpp",
        "\xEF\xBB\xBF#include <cstddef> // a\r\n\r\nstruct S { oops a; };\r\nint count;",
        {}}},
      {});
  const std::string message = error_of([&] { probe<int>(device(), "S", "int", std::vector{0}); });
  EXPECT_PRED_FORMAT2(
      IsSubstring, GetParam() == DeviceKind::gpu ? "/my dir/s.hpp(3)" : "/my dir/s.hpp:3", message);
  EXPECT_PRED_FORMAT2(IsSubstring, "\"count\" is a mutable global", message);
}

class UserCodeUnderNvrtc : public NvrtcTest {};

TEST_F(UserCodeUnderNvrtc, NamesDoNotCollideWithCudas) {
  const StageHeaders headers(1, {{"names.hpp", kManyKindsOfName, {}}}, {});
  EXPECT_GT(compile(kSumOfAll, "std::array<int, 1ul>").registers, 0);
  EXPECT_GT(compile("OwnNames", "int").registers, 0);
}

}  // namespace
}  // namespace headrace::test
