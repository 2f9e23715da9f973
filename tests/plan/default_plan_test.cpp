// Calls the planner itself, since `Program::plan` would compile the kernels too.
#include "plan/default_plan.hpp"

#include "device/backend.hpp"
#include "execute/call.hpp"
#include "graph/builder.hpp"
#include "support/devices.hpp"
#include "support/pipelines.hpp"

namespace headrace::test {
namespace {

class DefaultPlan : public DeviceTest {
 protected:
  plan::Plan plan_for(const Pipeline& p, const Arguments& arguments = {}) const {
    const graph::Graph graph = internals(p).finish();
    execute::Call call(graph);
    call.bind_shapes({{"temp", {4000, 4000}}, {"power", {4000, 4000}}}, arguments);
    return plan::default_plan(graph, call.sizes, internals(device())->machine());
  }
};
HEADRACE_ON_EVERY_DEVICE(DefaultPlan);

TEST_P(DefaultPlan, FusesStagesAndLeavesOutUnusedOnes) {
  Pipeline p;
  const auto temp = p.input<float, 2>("temp");
  const auto power = p.input<float, 2>("power");
  const auto sum = p.stage(sample::Add{}, at(temp), at(power));
  p.stage(sample::Add{}, at(sum));
  p.output("result", diffuse(p, diffuse(p, sum, power), power));
  const plan::Plan chosen = plan_for(p);
  ASSERT_EQ(chosen.groups.size(), 1U);
  EXPECT_EQ(chosen.groups[0].stages, (std::vector<std::string>{"Add", "Diffuse", "Diffuse#2"}));
}

TEST_P(DefaultPlan, FusesStepsAndIsTheSameForAnyCount) {
  const plan::Plan hundred = plan_for(heat_pipeline(), {{"steps", 100}});
  ASSERT_EQ(hundred.groups.size(), 1U);
  EXPECT_GT(hundred.groups[0].config.steps, 1);
  EXPECT_EQ(plan_for(heat_pipeline(), {{"steps", 100000}}), hundred);
}

TEST_P(DefaultPlan, HoldsALoopsBodyOnce) {
  Pipeline p;
  const auto power = p.input<float, 2>("power");
  int calls = 0;
  p.output("result", p.iterate(std::int64_t{1} << 50, p.input<float, 2>("temp"), [&](auto t) {
    ++calls;
    return diffuse(p, t, power);
  }));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(plan_for(p).groups.size(), 1U);
}

}  // namespace
}  // namespace headrace::test
