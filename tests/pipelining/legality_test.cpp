#include "execute/prepared.hpp"
#include "pipelining/rig.hpp"
#include "support/throws.hpp"

namespace pipelining {
namespace {

const hr::Device& gpu() {
  static const hr::Device device = hr::test::emulated_gpu({.multiprocessors = kSms});
  return device;
}

void explain(const plan::Plan& chosen, const hr::Shape& shape = {8, 8},
             const hr::Device& device = gpu()) {
  hr::compile(three_stages(), device, {.plan = hr::test::public_plan(chosen)})
      .explain({{"in", shape}});
}

plan::Plan changed(const auto& change) {
  plan::Plan result = three_groups(gpu(), {});
  change(result);
  return result;
}

TEST(Parts, RefuseSettingsThatTheDeviceCannotMeet) {
  const auto with = [](const plan::Part& part) { explain(three_groups(gpu(), part)); };
  EXPECT_ERROR("part 1: \"sms\" is 6; here the most is 5", with({.sms = 6}));
  EXPECT_ERROR("\"frames\" is 65", with({.frames = 65}));
  EXPECT_ERROR("\"batch\" is 33", with({.batch = 33}));
  EXPECT_ERROR("a trigger on 2 of 2 SMs",
               with({.scheduler = plan::Scheduler::event, .sms = 2, .trigger_sms = 2}));
  EXPECT_ERROR("cannot be resident: 9 blocks of 256 threads", explain(changed([](plan::Plan& p) {
                 p.parts[0].blocks = 9;
                 p.groups[0].config.tile = {8, 32};
               })));
  EXPECT_ERROR("cannot be resident: an SM holds 3 of its blocks", with({.blocks = 4}));
  EXPECT_ERROR("a CPU takes", explain(three_groups(hr::Device::cpu(), {plan::Model::coarse}),
                                      {8, 8}, hr::Device::cpu()));
  EXPECT_ERROR("give it a larger grain", explain(three_groups(gpu(), {}), {1 << 16, 1 << 16}));
}

TEST(Parts, RefuseGroupsThatCannotShareALaunch) {
  const auto with = [](const auto& change) { explain(changed(change)); };
  EXPECT_ERROR("the plan has no part 2",
               with([](plan::Plan& p) { p.groups[0].membership.part = 2; }));
  EXPECT_ERROR("part 2: it has no group", with([](plan::Plan& p) { p.parts.emplace_back(); }));
  EXPECT_ERROR("\"grain\" has 1 numbers, not 2",
               with([](plan::Plan& p) { p.groups[0].membership.grain = {2}; }));
  EXPECT_ERROR("are for the groups of a part",
               with([](plan::Plan& p) { p.groups[0].membership = {.share = 2}; }));
  EXPECT_ERROR("part 1 and what is outside it wait for each other",
               with([](plan::Plan& p) { p.groups[1].membership = {}; }));

  hr::Pipeline p;
  p.output("out", p.iterate(2, stir(p, p.input<unsigned, 2>("in")),
                            [&](Grid grid) { return stir(p, stir(p, grid)); }));
  EXPECT_ERROR("crosses the border of an iterate",
               hr::compile(p, gpu(), {.plan = hr::test::public_plan(changed([](plan::Plan& own) {
                                        own.groups[2].membership = {};
                                      }))}));
}

TEST(Parts, KeepEverySettingInJson) {
  plan::Plan whole =
      three_groups(gpu(), {plan::Model::fine, plan::Scheduler::timer, 2, 3, 4, 5, 6, 7, 8});
  whole.groups[1].membership = {1, {9, 10}, 11};
  const std::string text = to_json(whole);
  EXPECT_EQ(plan::from_json(text), whole);
  const auto with = [&](const std::string& old_text, const std::string& new_text) {
    plan::from_json(std::string(text).replace(text.find(old_text), old_text.size(), new_text));
  };
  EXPECT_ERROR(R"(part 1 of the plan: "model" is "thin", not one of)", with("fine", "thin"));
  EXPECT_ERROR(R"(part 1 of the plan has the unknown key "slots")", with("frames", "slots"));
}

TEST(Parts, HoldNoMoreForMoreStepsAndFrames) {
  const auto graph = std::make_shared<const hr::graph::Graph>(internals(three_stages()).finish());
  const auto held = [&](int frames, int steps) {
    hr::graph::Sizes sizes(*graph);
    sizes.extents[graph->inputs[0].field] = {1, 1, 16, 24};
    sizes.frames = frames;
    sizes.integers = {steps};
    infer_sizes(*graph, sizes);
    const hr::execute::Prepared prepared(graph, three_groups(gpu(), {.frames = 2}), sizes,
                                         internals(gpu())->machine(), false);
    const hr::execute::TaskGraph& tasks = prepared.parts.at(0)->tasks;
    return std::tuple(prepared.memory.bytes, tasks.nodes.size() * tasks.slots, tasks.edges.size());
  };
  EXPECT_EQ(held(3, 2), held(1000, 1000000));
  EXPECT_EQ(std::get<0>(held(3, 2)), 3 * 2 * 16 * 24 * 4);
  EXPECT_EQ(std::get<1>(held(3, 2)), 3U * 2 * 4 * 3);
}

TEST(Parts, AreLaunchedBeforeKernelsThatTheyDoNotNeed) {
  hr::Pipeline p;
  const Grid in = p.input<unsigned, 2>("in");
  for (const char* name : {"a", "b", "c"}) p.output(name, stir(p, in));
  const plan::Plan chosen = changed([](plan::Plan& own) { own.groups[0].membership = {}; });
  const plan::Schedule schedule =
      make_schedule(internals(p).finish(), chosen, internals(gpu())->machine());
  EXPECT_EQ(schedule.body.at(0).part, 0);
}

TEST(Parts, LeaveOutWhatIsAskedAndSplitAroundIt) {
  const plan::Plan split = pipelined(internals(three_stages()).finish(), three_groups(gpu(), {}),
                                     internals(gpu())->machine(), {}, std::array{1});
  EXPECT_EQ(split.groups[0].membership.part, 1);
  EXPECT_EQ(split.groups[1].membership.part, 0);
  EXPECT_EQ(split.groups[2].membership.part, 2);
}

// Neither this test nor the count of steps reads the state, so no dependency holds them back.
TEST(PartsInAnUntil, FollowItsStepsWhicheverGroupsTheyHold) {
  const hr::Device cpu = hr::Device::cpu();
  hr::Pipeline p;
  const auto least = p.input<int, 0>("least");
  const auto reached = [&](Grid) { return p.stage(Reached{}, hr::at(least), hr::step()); };
  const auto [result, taken] = p.iterate(hr::until(reached, 2, 9), p.input<unsigned, 2>("in"),
                                         [&](Grid grid) { return stir(p, grid); });
  p.output("out", result);
  p.output("taken", taken);
  const hr::Shape shape(5, 6);
  const Words in = counted(shape);
  const int three = 3;
  const auto run = [&](const hr::Options& options) {
    Words out(in.size());
    std::int64_t steps = 0;
    hr::compile(p, cpu, options)
        .run({{"in", hr::view(in, shape)}, {"least", hr::view(&three, {})}},
             {{"out", hr::view(out, shape)}, {"taken", hr::view(&steps, {})}});
    EXPECT_EQ(steps, 4);
    return out;
  };
  const Words expected = run({.checked = true});

  const plan::Plan plain = internals(hr::compile(p, cpu).plan({{"in", shape}, {"least", {}}}));
  ASSERT_EQ(plain.groups.size(), 4U);
  for (unsigned in_parts = 1; in_parts < 1U << plain.groups.size(); ++in_parts) {
    plan::Plan chosen = plain;
    for (std::size_t group = 0; group < plain.groups.size(); ++group) {
      if ((in_parts >> group & 1U) == 0) continue;
      chosen.parts.emplace_back();
      chosen.groups[group].membership.part = static_cast<int>(chosen.parts.size());
    }
    SCOPED_TRACE(to_json(chosen));
    EXPECT_EQ(run({.plan = hr::test::public_plan(chosen)}), expected);
  }
}

}  // namespace
}  // namespace pipelining
