#include "emulator/emulator.hpp"
#include "plan/plan.hpp"
#include "stored_plans.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

/// What the stored plans are for.
Pipeline stored_pipeline() {
  Pipeline p;
  const auto x = p.input<float, 2>("x");
  auto y = p.stage(sample::Add{}, at(p.stage(sample::Add{}, at(x))));
  for (int loop = 0; loop < 2; ++loop)
    y = p.iterate(9, y, [&](auto t) { return diffuse(p, t, x); });
  p.output("counts", p.histogram(y, 16, 0, 1));
  return p;
}

std::string stored_with(const std::string& from, const std::string& to) {
  std::string text = kVersion1Gpu;
  return text.replace(text.find(from), from.size(), to);
}

TEST(PlanFormat, VersionOneOpensAndIsLegal) {
  EXPECT_NO_THROW(compile(stored_pipeline(), Device::cpu(), {Plan::from_json(kVersion1Cpu)}));
  const Plan stored = Plan::from_json(kVersion1Gpu);
  EXPECT_NO_THROW(compile(stored_pipeline(), emulated_gpu(), {stored}));
  const auto& groups = internals(stored).groups;
  EXPECT_EQ(groups.at(0).stages, (std::vector<std::string>{"Add", "Add#2"}));
  EXPECT_EQ(groups.at(0).config, (plan::KernelConfig{.tile = {4, 256}, .width = 4}));
  EXPECT_EQ(
      groups.at(1).config,
      (plan::KernelConfig{.kind = plan::Kind::tile, .steps = 2, .tile = {12, 28}, .rows = 2}));
  const plan::KernelConfig march{.kind = plan::Kind::march,
                                 .steps = 3,
                                 .width = 4,
                                 .depth = 64,
                                 .unroll = 3,
                                 .prefetch = 2,
                                 .warps = 4};
  EXPECT_EQ(groups.at(2).config, march);
  EXPECT_EQ(groups.at(3).config, (plan::KernelConfig{.kind = plan::Kind::collective, .width = 4}));
}

TEST(PlanFormat, VersionOneOpensWithItsParts) {
  const Plan stored = Plan::from_json(kVersion1Parts);
  EXPECT_NO_THROW(compile(stored_pipeline(), emulated_gpu({.multiprocessors = 4}), {stored}));
  const plan::Part first{plan::Model::coarse, plan::Scheduler::timer, 2, 3, 4, 1, 2, 500, 60000};
  const plan::Part second{
      plan::Model::megakernel, plan::Scheduler::ticket, 4, 1, 0, 0, 1, 200, 10000};
  EXPECT_EQ(internals(stored).parts, (std::vector{first, second}));
  EXPECT_EQ(internals(stored).groups.at(0).membership, (plan::Membership{1, {2, 1}, 3}));
  EXPECT_EQ(internals(stored).groups.at(2).membership, plan::Membership{});
}

TEST(PlanFormat, RoundTrips) {
  for (const std::string& text :
       {std::string(kVersion1Cpu), std::string(kVersion1Gpu), std::string(kVersion1Parts),
        stored_with("Add#2", R"(\"Größe\\\n)")}) {
    EXPECT_EQ(Plan::from_json(text).to_json(), text);
  }
}

TEST(PlanFormat, OpensAsEditorsSaveIt) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : std::string(kVersion1Gpu)) {
    windows += letter == '\n' ? "\r\n\t" : std::string(1, letter);
  }
  EXPECT_EQ(Plan::from_json(windows).to_json(), kVersion1Gpu);
}

TEST(PlanFormat, RefusesEveryTruncation) {
  const std::string text = kVersion1Gpu;
  for (std::size_t size = 0; size <= text.rfind('}'); ++size) {
    EXPECT_ERROR("the plan is not JSON", Plan::from_json(text.substr(0, size)));
  }
}

TEST(PlanFormat, NamesTheDamage) {
  const auto refuses = [](const std::string& from, const std::string& to, const std::string& why) {
    EXPECT_ERROR(why, Plan::from_json(stored_with(from, to)));
  };
  refuses("headrace-plan", "other", "no Headrace plan");
  refuses(R"("version": 1)", R"("version": 99)", "format version 99");
  refuses("gpu", "tpu", R"("target" is "tpu")");
  refuses("groups", "grups", R"(has no "groups")");
  refuses("march", "walk", R"(group 3 of the plan: "kind" is "walk")");
  refuses("warps", "wraps", R"(group 3 of the plan has the unknown key "wraps")");
  refuses(R"("Add#2")", "2", "the stage 2 is not a name");
  refuses("[4,256]", "256", R"("tile" is 256, not a list)");
  for (const std::string number : {"0", "-1", "1.5", "\"64\"", "null", "18446744073709551615"}) {
    refuses("64", number, R"(group 3 of the plan: "depth" has )" + number);
  }
  EXPECT_ERROR("no Headrace plan", Plan::from_json("[]"));
  EXPECT_ERROR("no Headrace plan", Plan::from_json("[[[[[[[[1]]]]]]]]"));
  EXPECT_ERROR("nests deeper than 8", Plan::from_json("[[[[[[[[[]]]]]]]]]"));
  EXPECT_ERROR("nests deeper than", Plan::from_json(std::string(100000, '[')));
  EXPECT_ERROR("the plan has more than", Plan::from_json(std::string(17 << 20, ' ')));
}

}  // namespace
}  // namespace headrace::test
