// Graphs x shapes x strides x edges x plans, against the interpreter.
#include "property/trial.hpp"

namespace property {
namespace {

class AnyPlan : public PropertyTest {};
INSTANTIATE_TEST_SUITE_P(, AnyPlan, testing::ValuesIn(settings_up_to(Vocabulary::collectives)),
                         setting_name);

TEST_P(AnyPlan, AgreesWithTheOracle) {
  for (int round = 0; round < rounds(); ++round) {
    Trial trial = draw_trial(GetParam(), device(), round);
    SCOPED_TRACE(trial.description);
    const headrace::Program program = compile(trial.pipeline, device(), trial.options);
    int run = 0;
    for (const int steps : {7, 4, 6, 1, 7, 0, 4}) {
      const auto frames = run % 3 == 2 ? std::optional(trial.dice.between(1, 2)) : std::nullopt;
      Data data = trial.draw_data(steps, run < 4, run < 3, frames);
      for (Arrays* arrays : {&data.inputs, &data.outputs}) {
        for (auto& [name, array] : *arrays) {
          if (!trial.dice.one_in(4)) array.move_to(device());
        }
      }
      program.run(bindings(data.inputs), bindings(data.outputs), data.arguments);
      ASSERT_TRUE(matches_oracle(data));
      ++run;
    }
  }
}

// So that a machine without a card notices when the draws no longer reach a feature.
TEST(Draws, ReachTheFeaturesOfEverySettingOfTheCard) {
  if (headrace::test::kSanitized) GTEST_SKIP() << "too slow under the sanitizers";
  const headrace::Device emulator = headrace::test::emulated_gpu();
  for (const Setting& setting : settings_up_to(Vocabulary::collectives)) {
    if (setting.device != headrace::test::DeviceKind::gpu) continue;
    EXPECT_NO_THROW(draw_trial(setting, emulator, 0));
  }
}

}  // namespace
}  // namespace property
