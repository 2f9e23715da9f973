// What a pipeline accepts, and the shapes it gives. No kernel is compiled.
#include <climits>

#include "support/pipelines.hpp"
#include "support/throws.hpp"

namespace accepted {

struct Constructed {
  explicit Constructed(float given) : value(given) {}
  float value;
};

}  // namespace accepted

namespace refused {

struct Table {
  const float* values;
  float operator()(auto a) const { return values[0] * a(); }
};
struct Nested {
  int size;
  Table table;
};
struct Owner {
  Owner() = default;
  Owner(const Owner& /*other*/) {}
  float operator()(auto a) const { return a(); }
};
struct alignas(32) Wide {
  float value;
};

inline auto local_functor() {
  struct Local {
    float operator()() const { return 1; }
  };
  return Local{};
}

}  // namespace refused

namespace headrace::test {
namespace {

using sample::Add;

struct Hidden {
  float operator()(auto a) const { return a(); }
};

class Building : public testing::Test {
 protected:
  Shapes shapes(const Shapes& inputs, const Arguments& arguments = {}) const {
    return compile(p, Device::cpu()).output_shapes(inputs, arguments);
  }

  Pipeline p;
  Field<float, 2> x = p.input<float, 2>("x");
};

TEST_F(Building, RefusesTypesThatAKernelCannotHaveByName) {
  EXPECT_ERROR("is a lambda", p.stage([](auto a) { return a(); }, at(x)));
  EXPECT_ERROR("Local' is local to a function", p.stage(refused::local_functor(), x.shape()));
  EXPECT_ERROR("Hidden' is in an anonymous namespace", p.stage(Hidden{}, at(x)));
  EXPECT_ERROR("'refused::Owner' is not trivially copyable", p.stage(refused::Owner{}, at(x)));
  EXPECT_ERROR("input 'y': the type 'float*' holds a pointer", p.input<float*, 1>("y"));
  EXPECT_ERROR("'long double' has no GPU form", p.input<long double, 1>("y"));
  EXPECT_ERROR("'refused::Wide' is aligned to 32", p.input<refused::Wide, 1>("y"));
  EXPECT_ERROR("holds a pointer", (p.input<std::array<int*, 2>, 1>("y")));
  EXPECT_NO_THROW((p.input<accepted::Constructed, 1>("z")));
#ifndef __clang__
  EXPECT_ERROR("'refused::Table' holds a pointer", p.stage(refused::Table{}, at(x)));
  EXPECT_ERROR("'refused::Nested' holds a pointer", p.param("n", refused::Nested{}));
#endif
}

TEST_F(Building, RefusesBadNames) {
  EXPECT_ERROR("has no output", compile(p, Device::cpu()));
  p.param("n", 1);
  p.output("y", x);
  EXPECT_ERROR("input 'x' is declared twice", p.input<int, 1>("x"));
  EXPECT_ERROR("parameter 'n' is declared twice", p.param("n", 2));
  EXPECT_ERROR("output 'y' is declared twice", p.output("y", x));
  EXPECT_ERROR("the name is empty", p.output("", x));
}

TEST_F(Building, RefusesBadReadsAndCarriesOn) {
  const auto refuses = [&](const std::string& why, const Read<float, 2>& read) {
    EXPECT_ERROR(": the read of input 'x' " + why, p.stage(Add{}, read));
  };
  refuses("has bounds for 1 axes", around(x, {Bounds(0, 1)}, Edge::wrap));
  refuses("has edge rules for 3 axes", around(x, 1, {Edge::wrap, Edge::wrap, Edge::wrap}));
  refuses("has an empty window", around(x, -1, Edge::wrap));
  refuses("has an empty list of taps", around(x, 1, Edge::wrap).taps({}));
  refuses("has a tap of 3 offsets", around(x, 1, Edge::wrap).taps({{0, 0, 0}}));
  refuses("has a tap at offset 2 on axis 1", around(x, 1, Edge::wrap).taps({{0, 0}, {1, 2}}));
  refuses("has a fill value but no constant edge", around(x, 1, Edge::wrap).fill(1));
  p.output("y", p.stage(Add{}, at(x)));
  EXPECT_EQ(shapes({{"x", {2, 3}}}).at("y"), Shape(2, 3));
}

TEST_F(Building, RefusesFieldsFromElsewhere) {
  Pipeline other;
  EXPECT_ERROR("stage 'Add' uses a field or parameter of another", other.stage(Add{}, at(x)));
  EXPECT_ERROR("of another pipeline", p.iterate(other.param("n", 1), x, [](auto a) { return a; }));
  Field<float, 2> inner;
  EXPECT_ERROR("output 'y' uses a field that was never assigned", p.output("y", inner));
  p.iterate(1, x, [&](auto a) {
    EXPECT_ERROR("output 'y' is declared inside", p.output("y", a));
    return inner = p.stage(Add{}, at(a));
  });
  EXPECT_ERROR("uses stage 'Add', which exists only inside", p.output("y", inner));
  EXPECT_ERROR("'AppendStep' reads step() outside", p.stage(sample::AppendStep{}, at(x), step()));
}

TEST_F(Building, KeepsToTheStatedLimits) {
  p.input<std::array<char, 1024>, 1>("most");
  EXPECT_ERROR("the limit is 1024", p.input<std::array<char, 1025>, 1>("more"));
  p.param("most", std::array<char, 4096>{});
  EXPECT_ERROR("the limit is 4096", p.param("more", std::array<char, 4097>{}));
  p.stage(Add{}, around(x, 4096, Edge::clamp));
  EXPECT_ERROR("the limit is 4096", p.stage(Add{}, around(x, 4097, Edge::clamp)));

  const auto add_up = [&]<int... Index>(std::integer_sequence<int, Index...>) {
    p.stage(Add{}, around(x, Index, Edge::clamp)...);
  };
  add_up(std::make_integer_sequence<int, 32>{});
  EXPECT_ERROR("more than 32 reads", add_up(std::make_integer_sequence<int, 33>{}));

  int depth = 0;
  const std::function<Field<float, 2>(Field<float, 2>)> nest = [&](auto a) {
    ++depth;
    return p.iterate(1, a, nest);
  };
  EXPECT_ERROR("nests deeper than 16", nest(x));
  EXPECT_EQ(depth, 17);
  EXPECT_ERROR("more than 4096 terms", for (Size sum = 0; depth < 5000; ++depth) sum = sum + 1);
  EXPECT_ERROR("more than 4096 stages", for (int i = 0; i < 4096; ++i) p.stage(Add{}, at(x)));
}

TEST_F(Building, ShapesAreExpressionsInExtentsConstantsAndParameters) {
  const Size n = p.param("n", 3);
  p.output("y",
           p.stage(sample::Count{},
                   shape(x.extent(1) * n + 1, (x.extent(0) - 9) / 2 + 10, min(n, 4), max(n, 4)),
                   position()));
  EXPECT_EQ(shapes({{"x", {2, 5}}}).at("y"), Shape(16, 6, 3, 4));
  EXPECT_EQ(shapes({{"x", {7, 12, 5}}}, {{"n", 6L}}).at("y"), Shape(7, 31, 11, 4, 6));
  EXPECT_ERROR("'Count': the extent of axis 0 is -4", shapes({{"x", {2, 5}}}, {{"n", -1}}));
  EXPECT_ERROR("stage 'Count' has shape", shapes({{"x", {2, 50}}}, {{"n", INT_MAX}}));
  EXPECT_ERROR("extent(2) of a field with 2 axes", x.extent(2));
  EXPECT_ERROR("needs a shape", p.stage(sample::Count{}, position()));
}

TEST_F(Building, RefusesAnExtentThatHasNoValue) {
  const Size n = p.param<std::int64_t>("n", 1);
  p.output("y", p.stage(Add{}, shape(6 / n, n * n), at(x)));
  EXPECT_ERROR("axis 0 overflows or divides by zero", shapes({{"x", {2, 5}}}, {{"n", 0}}));
  EXPECT_ERROR("axis 1 overflows", shapes({{"x", {2, 5}}}, {{"n", std::int64_t{1} << 32}}));
  EXPECT_ERROR("stage 'Add' reads input 'x', which is empty", shapes({{"x", {0, 5}}}));
}

TEST_F(Building, AStepMustKeepItsShape) {
  p.output("y", p.iterate(2, x, [&](auto a) { return p.stage(Add{}, shape(2, 3), at(a)); }));
  EXPECT_EQ(shapes({{"x", {2, 3}}}).at("y"), Shape(2, 3));
  EXPECT_ERROR("input 'x' has shape (3, 2), but a step turns it into stage 'Add' of shape (2, 3)",
               shapes({{"x", {3, 2}}}));
}

TEST_F(Building, CompileTakesASnapshot) {
  p.output("y", x);
  const Program before = compile(p, Device::cpu());
  p.output("z", p.input<int, 0>("w"));
  EXPECT_EQ(before.output_shapes({{"x", {2, 3}}}), (Shapes{{"y", {2, 3}}}));
  EXPECT_ERROR("input 'w' is missing", shapes({{"x", {2, 3}}}));
}

}  // namespace
}  // namespace headrace::test
