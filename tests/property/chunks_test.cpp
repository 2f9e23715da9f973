// Graphs x shapes x strides x plans x memory limits, against the interpreter.
#include <list>

#include "property/trial.hpp"
#include "support/limits.hpp"
#include "support/measured.hpp"
#include "support/stores.hpp"

namespace property {
namespace {

namespace hr = headrace;
using hr::test::DeviceKind;

std::size_t bytes_of(Data& data) {
  std::size_t bytes = 0;
  for (Arrays* arrays : {&data.inputs, &data.outputs}) {
    for (auto& [name, array] : *arrays) bytes += array.bytes().size();
  }
  return bytes;
}

hr::Shape random_chunks(Dice& dice, const hr::Shape& shape) {
  std::vector<std::int64_t> chunks(dice.one_in(4) ? 0 : shape.size());
  for (std::int64_t& length : chunks) length = dice.among({1, 3, 8, 1000});
  return hr::Shape(chunks);
}

class AnyLimit : public PropertyTest {
 protected:
  /// On fresh outputs. The emulator's queues run early or late, as the dice decide. Where arrays
  /// are `mixed`, some are on the device and some in stores.
  void check_within(Trial& trial, Data& data, const Arrays& blank, std::size_t limit, bool mixed) {
    const auto monitor = std::make_shared<hr::test::Monitor>();
    const auto eager = static_cast<unsigned>(trial.dice.between(0, 7));
    const hr::Device own =
        measured_device(GetParam().device, {.eager_queues = eager, .monitor = monitor});
    Arrays inputs;
    for (const auto& [name, array] : data.inputs) inputs.emplace(name, array.twin());
    for (const auto& [name, array] : blank) data.outputs.at(name) = array.twin();
    std::list<hr::test::CountingStore> stores;
    std::array<hr::Bindings, 2> bound;
    for (const bool is_output : {false, true}) {
      for (auto& [name, array] : is_output ? data.outputs : inputs) {
        const bool is_stored = mixed && trial.dice.one_in(3);
        if (mixed && !is_stored && trial.dice.one_in(3)) array.move_to(own);
        const hr::View view = array.view();
        if (is_stored)
          stores.emplace_back(view, random_chunks(trial.dice, view.shape()), is_output);
        bound[is_output ? 1 : 0].push_back({name, is_stored ? stores.back().view() : view});
      }
    }
    const std::int64_t callers = monitor->device.live;
    const auto run_within = [&](std::size_t bytes) {
      hr::Options options = trial.options;
      options.memory_limit = bytes;
      compile(trial.pipeline, own, options).run(bound[0], bound[1], data.arguments);
    };
    // A CPU uses other arrays where they are.
    if (!stores.empty()) limit = std::max(limit, hr::test::smallest_limit(run_within));
    run_within(limit);
    EXPECT_LE(monitor->device.peak - callers, static_cast<std::int64_t>(limit));
    EXPECT_TRUE(matches_oracle(data)) << "; a limit of " << limit;
  }
};
INSTANTIATE_TEST_SUITE_P(, AnyLimit,
                         testing::ValuesIn(sampled_settings_up_to(Vocabulary::collectives, 3)),
                         setting_name);

TEST_P(AnyLimit, DownToTheSmallestGivesTheSameResult) {
  for (int round = 0; round < rounds(); ++round) {
    Trial trial = draw_trial(GetParam(), device(), round);  // the kernels of AnyPlan
    SCOPED_TRACE(trial.description);
    // The emulator is slow at hundreds of launches, so it takes one of the six runs.
    const bool emulated = GetParam().device == DeviceKind::emulator;
    const int first = emulated ? trial.dice.between(0, 5) : 0;
    for (int run = first; run < (emulated ? first + 1 : 6); ++run) {
      const auto frames = run % 3 == 1 ? std::optional(trial.dice.between(2, 3)) : std::nullopt;
      Data data =
          trial.draw_data(emulated ? trial.dice.among({3, 4}) : trial.dice.among({0, 3, 4, 7}),
                          run % 2 == 0, run == 0, frames);
      Arrays blank;
      for (const auto& [name, array] : data.outputs) blank.emplace(name, array.twin());
      const auto run_within = [&](std::size_t limit) {
        hr::Options options = trial.options;
        options.memory_limit = limit;
        compile(trial.pipeline, device(), options)
            .run(bindings(data.inputs), bindings(data.outputs), data.arguments);
      };
      const std::size_t least = hr::test::smallest_limit(run_within);
      if (least > 0) {
        EXPECT_THROW(run_within(least - 1), hr::OutOfMemory);
      }
      check_within(trial, data, blank, least, false);
      for (const int percent : {trial.dice.between(1, 30), trial.dice.between(30, 150)})
        check_within(trial, data, blank, least + bytes_of(data) * percent / 100, true);
      if (HasFailure()) return;
    }
  }
}

}  // namespace
}  // namespace property
