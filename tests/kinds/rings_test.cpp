// The rings of a CPU's tile.
#include "passes/oracle.hpp"
#include "passes/stages.hpp"
#include "property/stages.hpp"
#include "support/pipelines.hpp"

namespace headrace::test {
namespace {

using Mix = property::Mix<2, unsigned>;

void expect_tiles_right(const Pipeline& p, const std::string& group) {
  const Plan plan =
      plan_of(Device::cpu(), "{" + group + R"(, "kind": "tile", "tile": [2, 40], "depth": 3})");
  const Program program = compile(p, Device::cpu(), {.plan = plan});
  for (const Shape& shape : {Shape{9, 100}, {9, 81}, {7, 40}, {5, 2}, {3, 1}})
    EXPECT_TRUE(agrees(program, p, shape));
}

TEST(Rings, GoOnBeyondTheBorderByTheirReadersRule) {
  for (const Edge other : {Edge::mirror, Edge::constant}) {
    Pipeline p;
    const auto x = p.input<unsigned, 2>("x");
    // The readers of `x` agree only the first time.
    const auto first = p.stage(Mix{1}, around(x, {{0, 0}, {-3, 1}}, Edge::mirror),
                               around(x, {{-1, 0}, {1, 2}}, other));
    const auto second = p.stage(Mix{2}, around(first, {{0, 1}, {-2, 3}}, Edge::clamp));
    p.output("y", p.stage(Mix{3}, around(second, {{0, 0}, {-1, 2}}, Edge::constant).fill(9)));
    expect_tiles_right(p, R"("stages": ["Mix", "Mix#2", "Mix#3"])");
  }
}

TEST(Rings, TakeSeveralResultsFromOnePass) {
  Pipeline p;
  const auto fields = std::tuple(p.input<unsigned, 2>("u"), p.input<unsigned, 2>("v"));
  const auto [u, v] = p.iterate(3, fields, [&](auto first, auto second) {
    return p.stage(passes_sample::Collide{}, around(first, {{0, 0}, {0, 1}}, Edge::clamp),
                   around(second, {{-1, 0}, {0, 0}}, Edge::constant));
  });
  p.output("last_u", u);
  p.output("last_v", v);
  expect_tiles_right(p, R"("stages": ["Collide"], "steps": 3)");
}

}  // namespace
}  // namespace headrace::test
