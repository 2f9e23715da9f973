// Which launches a plan becomes, and what each waits for.
#include "execute/launch_order.hpp"

#include <gtest/gtest.h>

#include "execute/call.hpp"
#include "execute/prepared.hpp"
#include "graph/builder.hpp"
#include "support/devices.hpp"
#include "support/pipelines.hpp"

namespace headrace {
namespace {

/// Two branches of two stages each, and their sum, each stage a group of its own.
std::vector<execute::LaunchStep> launches_of_a_diamond(std::int64_t side) {
  Pipeline p;
  const auto x = p.input<float, 2>("x");
  const auto left = test::diffuse(p, test::diffuse(p, x, x), x);
  const auto right = test::diffuse(p, test::diffuse(p, x, x), x);
  p.output("sum", p.stage(sample::Add{}, at(left), at(right)));

  const auto graph = std::make_shared<const graph::Graph>(internals(p).finish());
  plan::Plan unfused{.target = plan::Target::gpu};
  for (const graph::Stage& stage : graph->stages)
    unfused.groups.push_back({{stage.name}, {.tile = {8, 32}}});
  execute::Call call(*graph);
  call.bind_shapes({{"x", {side, side}}}, {});
  const Device gpu = test::emulated_gpu();
  return execute::Prepared(graph, unfused, call.sizes, internals(gpu)->machine(), false)
      .order.body_of(graph::kNone);
}

TEST(LaunchOrder, LetsIndependentBranchesRunTogether) {
  std::vector<std::vector<int>> waits;
  for (const execute::LaunchStep& step : launches_of_a_diamond(512)) waits.push_back(step.after);
  EXPECT_EQ(waits, (std::vector<std::vector<int>>{{}, {1}, {}, {1}, {1, 3}}));
}

TEST(LaunchOrder, GivesSmallGroupsOneLaunch) {
  const std::vector<execute::LaunchStep> steps = launches_of_a_diamond(16);
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].groups, (std::vector{0, 1, 2, 3, 4}));
}

}  // namespace
}  // namespace headrace
