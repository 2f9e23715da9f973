// Graphs x shapes x strides x edges x plans, against the interpreter.
#include "property/trial.hpp"

namespace property {
namespace {

using headrace::test::DeviceKind;

class AnyPlan : public PropertyTest {};

std::vector<Setting> with_default_plans() {
  std::vector<Setting> settings = all_settings();
  for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::emulator, DeviceKind::gpu}) {
    settings.push_back({device, std::nullopt, 2});
  }
  return settings;
}

INSTANTIATE_TEST_SUITE_P(, AnyPlan, testing::ValuesIn(with_default_plans()), setting_name);

TEST_P(AnyPlan, AgreesWithTheOracle) {
  for (int round = 0; round < rounds(); ++round) {
    Trial trial = draw_trial(round, 1);
    SCOPED_TRACE(trial.description);
    const headrace::Program program = compile(trial.pipeline, device(), trial.options);
    for (int run = 0; run < 8; ++run) {
      const auto frames = run % 3 == 2 ? std::optional(trial.dice.between(1, 2)) : std::nullopt;
      Data data = trial.draw_data(run < 5, run < 3, frames);
      for (Arrays* arrays : {&data.inputs, &data.outputs}) {
        for (auto& [name, array] : *arrays) {
          if (!trial.dice.one_in(4)) array.move_to(device());
        }
      }
      program.run(bindings(data.inputs), bindings(data.outputs), data.arguments);
      ASSERT_TRUE(matches_oracle(data));
    }
  }
}

}  // namespace
}  // namespace property
