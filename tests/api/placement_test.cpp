#include "api/placement.hpp"

#include <vector>

#include <headrace/buffer.hpp>
#include <headrace/tune.hpp>

#include "device/backend.hpp"
#include "support/devices.hpp"
#include "support/stages.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

class EmulatorLocator final : public device::Locator {
 public:
  explicit EmulatorLocator(std::vector<Device> gpus) : gpus_(std::move(gpus)) {}

  std::shared_ptr<device::Backend> gpu_of(const void* address) const override {
    for (const Device& gpu : gpus_) {
      if (internals(gpu)->locate(address) == device::Location::device) return internals(gpu);
    }
    return nullptr;
  }

 private:
  std::vector<Device> gpus_;
};

Pipeline doubling() {
  Pipeline pipeline;
  const auto x = pipeline.input<float, 1>("x");
  pipeline.output("y", pipeline.stage(sample::Add{}, at(x), at(x)));
  return pipeline;
}

class TwoCards : public testing::Test {
 protected:
  void SetUp() override { on_second.copy_from(given); }

  const EmulatorOptions first_options{};
  const EmulatorOptions second_options{};
  const Device first = emulated_gpu(first_options);
  const Device second = emulated_gpu(second_options);
  const Device best{internals(first),
                    std::make_shared<EmulatorLocator>(std::vector{first, second})};
  const std::vector<float> given{1, 2, 3};
  const std::vector<float> doubled{2, 4, 6};
  std::vector<float> result = std::vector<float>(3);
  Buffer<float> on_second{second, 3};
};

TEST_F(TwoCards, ARunGoesToTheCardOfAnInput) {
  compile(doubling(), best).run({{"x", view(on_second, {3})}}, {{"y", view(result, {3})}});
  EXPECT_EQ(result, doubled);
  EXPECT_EQ(first_options.monitor->device.peak, 0);
}

TEST_F(TwoCards, ARunGoesToTheCardOfAnOutputAndTheNextComesBack) {
  const Program program = compile(doubling(), best);
  program.run({{"x", view(given, {3})}}, {{"y", view(on_second, {3})}});
  on_second.copy_to(result);
  EXPECT_EQ(result, doubled);
  EXPECT_EQ(first_options.monitor->copies, 0);

  const std::int64_t copies = second_options.monitor->copies;
  program.run({{"x", view(doubled, {3})}}, {{"y", view(result, {3})}});
  EXPECT_EQ(result, (std::vector<float>{4, 8, 12}));
  EXPECT_EQ(second_options.monitor->copies, copies);
}

TEST_F(TwoCards, TheOtherCardKeepsTheOptions) {
  const Program program = compile(doubling(), best, {.memory_limit = 1});
  EXPECT_ERROR("limit", program.run({{"x", view(on_second, {3})}}, {{"y", view(result, {3})}}));
}

TEST_F(TwoCards, ATuningGoesToTheCardOfItsArrays) {
  const Program program = compile(doubling(), best, {.plan_store = ""});
  tune(program, {{"x", view(on_second, {3})}}, {{"y", view(result, {3})}}, {},
       {60, [](const Tuning& /*state*/) { return false; }});
  EXPECT_EQ(first_options.monitor->device.peak, 0);
}

}  // namespace
}  // namespace headrace::test
