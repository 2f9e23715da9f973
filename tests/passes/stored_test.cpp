// Plans, store entries and bundles of release 0.1.0, which had no passes.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "device/files.hpp"
#include "device/system.hpp"
#include "passes/oracle.hpp"
#include "passes/release_0_1/pipeline.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"
#include "tune/bundle.hpp"
#include "tune/store.hpp"
#include "usercode/registry.hpp"

namespace headrace::test {
namespace {

const Shape kStoredShape{40, 50};
const Groups kUpgraded{
    {"Split"}, {"Wave", "copy"}, {"Square", "reduce"}, {"reduce#4"}, {"reduce#8"}};

std::string sample(const std::string& name) {
  return device::read_file(std::filesystem::path(HEADRACE_SAMPLES) / name, 1, "no sample");
}

class Release01 : public testing::Test {
 protected:
  // The files know a header by its path too, so it gets the one that it had then.
  static void SetUpTestSuite() {
    usercode::register_unit({{"/stored/stages.hpp", sample("stages.hpp"), {}}});
  }
};

void expect_upgraded(const Program& program) {
  const Plan plan = program.plan({{"x", kStoredShape}});
  EXPECT_EQ(groups_of(plan), kUpgraded);
  EXPECT_EQ(internals(plan).groups.at(1).config.tile, (std::vector<std::int64_t>{7, 48}));
  EXPECT_TRUE(agrees(program, stored::pipeline(), kStoredShape));
}

TEST_F(Release01, APlanIsUpgraded) {
  const Plan plan = Plan::from_json(sample("entry.json"));
  ASSERT_EQ(internals(plan).groups.size(), 11);
  expect_upgraded(compile(stored::pipeline(), Device::cpu(), {.plan = plan}));

  const Program program = compile(stored::pipeline(), Device::cpu(), {.plan_store = ""});
  import_plan(program, plan, {{"x", kStoredShape}});
  expect_upgraded(program);
}

TEST_F(Release01, AStoreEntryIsFound) {
  const device::TemporaryDirectory folder;
  const tuning::Store store(folder.path());
  std::string text = sample("entry.json");
  tuning::StoreKey key = tuning::entry_from_json(text).key;
  EXPECT_EQ(store.path_of(key).filename(), "55dbda0fe24a7f587535a23950b3ea3d.v1.json");
  const device::Backend& cpu = *internals(Device::cpu());
  const std::string here = fmt::format("{}, {} cores", cpu.model(), cpu.machine().cores);
  text.replace(text.find(key.device), key.device.size(), here);
  key.device = here;
  std::ofstream(store.path_of(key)) << text;
  expect_upgraded(compile(stored::pipeline(), Device::cpu(), {.plan_store = folder.path()}));
}

TEST_F(Release01, ABundleOpensByItsPlan) {
  tuning::Bundle bundle = tuning::bundle_from_bytes(sample("one_kernel.bundle"));
  bundle.device = internals(Device::cpu())->model();
  expect_upgraded(compile(stored::pipeline(), Device::cpu(), {.bundle = to_bytes(bundle)}));
}

Groups upgraded_groups(const Pipeline& p, const std::vector<std::string>& groups) {
  std::string text;
  for (const std::string& stages : groups) {
    text += fmt::format(
        R"({}{{"stages": [{}], "kind": {}}})", text.empty() ? "" : ",", stages,
        stages.find("reduce") != stages.npos ? R"("collective")" : R"("direct", "tile": [64])");
  }
  const Program program = compile(p, Device::cpu(), {.plan = plan_of(Device::cpu(), text)});
  return groups_of(*internals(program).options().plan);
}

TEST_F(Release01, GroupsThatPassesMakeIllegalAreCut) {
  Pipeline p;
  const auto x = p.input<unsigned, 1>("x");
  const auto square = [&](auto field) { return p.stage(stored::Square{}, at(field)); };
  p.output("late", square(square(p.stage(stored::Square{}, x.shape(), at(x)))));
  p.output("sum", p.reduce(Sum<unsigned>{}, x));
  const std::string maps = R"("Square", "Square#2", "Square#3")";
  EXPECT_EQ(upgraded_groups(p, {maps + R"(, "reduce")", R"("reduce#2")"}),
            (Groups{{"reduce"}, {"Square"}, {"Square#2"}, {"Square#3"}, {"reduce#2"}}));
}

TEST_F(Release01, AnIllegalPlanIsRefusedInItsOwnTerms) {
  Pipeline p;
  const auto [first, second] = p.stage(stored::Split{}, at(p.input<unsigned, 1>("x")));
  p.output("first", first);
  p.output("second", second);
  EXPECT_EQ(upgraded_groups(p, {R"("Split", "Part")", R"("Part#2")"}), Groups{{"Split"}});
  EXPECT_ERROR("stage 'Part#2' is in no group", upgraded_groups(p, {R"("Split", "Part")"}));
}

}  // namespace
}  // namespace headrace::test
