#include "emulator/emulator.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

class IllegalPlan : public testing::Test {
 protected:
  void refuses(const Device& device, const std::string& groups, const std::string& why) const {
    EXPECT_ERROR(why, compile(p, device, {plan_of(device, groups)})) << groups;
  }
  static std::string direct(const std::string& stages) {
    return R"({"kind": "direct", "tile": [8, 32], "stages": [)" + stages + "]}";
  }

  Pipeline p;
  Field<float, 2> x = p.input<float, 2>("x");
  Device cpu = Device::cpu();
  Device gpu = emulated_gpu();
};

TEST_F(IllegalPlan, HasTheWrongStagesOrTarget) {
  p.output("y", diffuse(p, p.stage(sample::Add{}, at(x)), x));
  const std::string both = direct(R"("Add")") + "," + direct(R"("Diffuse")");
  EXPECT_NO_THROW(compile(p, cpu, {plan_of(cpu, both)}));
  EXPECT_ERROR(R"(its target is "gpu")", compile(p, cpu, {plan_of(gpu, both)}));
  refuses(cpu, direct(R"("Add")"), "stage 'Diffuse' is in no group");
  refuses(cpu, both + "," + direct(R"("Add")"), "stage 'Add' is listed twice");
  refuses(cpu, both + "," + direct(R"("Blur")"), "no stage 'Blur'");
  refuses(cpu, both + "," + direct(""), "group 3 has no stage");
}

TEST_F(IllegalPlan, HasGroupsThatWaitForEachOther) {
  const auto first = p.stage(sample::Add{}, at(x));
  p.output("y", p.stage(sample::Add{}, at(diffuse(p, first, x))));
  refuses(cpu, direct(R"("Add", "Add#2")") + "," + direct(R"("Diffuse")"),
          "wait for each other's results, among them that of 'Add', 'Add#2'");
}

TEST_F(IllegalPlan, FusesAcrossALoop) {
  p.output("y", p.iterate(4, p.stage(sample::Add{}, at(x)),
                          [&](auto t) { return diffuse(p, diffuse(p, t, x), x); }));
  refuses(cpu, direct(R"("Add", "Diffuse")") + "," + direct(R"("Diffuse#2")"),
          "stage 'Add' and stage 'Diffuse' are not in the same iterate");
  refuses(cpu,
          direct(R"("Add")") + "," + direct(R"("Diffuse")") +
              R"(, {"stages": ["Diffuse#2"], "kind": "tile", "tile": [8, 8], "steps": 2})",
          "the whole body of an iterate");
}

TEST_F(IllegalPlan, FusesDifferentShapes) {
  p.output("y", p.stage(sample::Add{}, at(x)));
  p.output("z", p.stage(sample::Add{}, shape(3, 4), at(x)));
  refuses(cpu, direct(R"("Add", "Add#2")"), "stage 'Add' is needed outside the group");
}

TEST_F(IllegalPlan, InlinesTooMuch) {
  p.output("y", p.stage(sample::Add{}, around(p.stage(sample::Add{}, at(x)), 16, Edge::clamp)));
  refuses(cpu, direct(R"("Add", "Add#2")"), "inlining would give a thread more than 1024 calls");
}

TEST_F(IllegalPlan, MisplacesACollective) {
  p.output("y", p.reduce(Sum<float>{}, p.stage(sample::Add{}, at(x)), axes<1>));
  const auto collective = [](const std::string& stages) {
    return R"({"kind": "collective", "stages": [)" + stages + "]}";
  };
  const std::string last = "," + collective(R"("reduce#2")");
  refuses(cpu, direct(R"("Add", "reduce")") + last, "the collective kind is for");
  refuses(cpu, collective(R"("Add")") + "," + collective(R"("reduce")") + last,
          "the collective group of 'Add': the collective kind is for");
  refuses(cpu, collective(R"("Add", "reduce", "reduce#2")"), "stage 'reduce' has to end its group");
}

TEST_F(IllegalPlan, HasSettingsThatDoNotSuitItsKind) {
  p = heat_pipeline();
  const auto refuses_settings = [&](const Device& device, const std::string& kind,
                                    const std::string& settings, const std::string& why) {
    refuses(device, R"({"stages": ["Diffuse"], "kind": ")" + kind + "\", " + settings + "}",
            "the " + kind + " group of 'Diffuse': " + why);
  };
  refuses_settings(cpu, "direct", R"("tile": [8])", R"("tile" has 1 extents, not 2)");
  refuses_settings(cpu, "direct", R"("tile": [65536, 65536])", "a tile exceeds");
  refuses_settings(cpu, "direct", R"("tile": [8, 8], "steps": 2)", "stage 'Diffuse' reads");
  refuses_settings(cpu, "tile", R"("tile": [8, 8], "steps": 100000)", "a group fuses at most");
  refuses_settings(cpu, "march", R"("depth": 8)", "only a GPU marches");
  refuses_settings(gpu, "direct", R"("tile": [8, 9], "width": 3)", R"("width" is no power of two)");
  refuses_settings(gpu, "direct", R"("tile": [8, 9], "width": 2)", R"("width" does not divide)");
  refuses_settings(gpu, "tile", R"("tile": [8, 8], "warps": 2)", R"("warps" is 2)");
  refuses_settings(gpu, "tile", R"("tile": [64, 64])", "a tile with its halo needs 4356 threads");
  refuses_settings(gpu, "march", R"("tile": [8, 8])", R"("tile" has 2 extents, not 0)");
  refuses_settings(gpu, "march", R"("warps": 33)", R"("warps" is 33)");
  refuses_settings(gpu, "march", R"("steps": 16)", "the halo is wider than a warp's strip");
  refuses_settings(gpu, "march", R"("width": 32, "prefetch": 32)", "a lane would keep");
}

TEST_F(IllegalPlan, NeedsTooMuchOfABlock) {
  const auto big = p.input<std::array<int, 256>, 2>("big");
  p.output("y", p.stage(sample::First{}, around(big, 9, Edge::clamp)));
  refuses(gpu, R"({"stages": ["First"], "kind": "tile", "tile": [4, 4]})", "bytes of scratch");
}

TEST_F(IllegalPlan, MarchesAlongASingleAxis) {
  p.output("y", p.stage(sample::Add{}, at(p.input<float, 1>("line"))));
  refuses(gpu, R"({"stages": ["Add"], "kind": "march"})", "marching needs 2 or 3 axes");
}

TEST_F(IllegalPlan, DoesNotSuitTheShapes) {
  p.output("y", diffuse(p, x, x));
  const Program program =
      compile(p, gpu, {plan_of(gpu, R"({"stages": ["Diffuse"], "kind": "tile", "tile": [1, 1]})")});
  EXPECT_ERROR("'Diffuse': only the direct kind", program.plan({{"x", {1, 1 << 30}}}));
  EXPECT_ERROR("'Diffuse': it would have 4294967296 tasks", program.plan({{"x", {65536, 65536}}}));
}

}  // namespace
}  // namespace headrace::test
