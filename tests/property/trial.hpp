// A random pipeline and plan, with arrays and the oracle's answer for them.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>

#include "property/random_array.hpp"
#include "property/settings.hpp"
#include "support/devices.hpp"

namespace property {

using Arrays = std::map<std::string, RandomArray>;

struct Data {
  Arrays inputs;
  Arrays outputs;
  Arrays expected;
  headrace::Arguments arguments;
  std::string description;
};

headrace::Bindings bindings(Arrays& arrays);

class Trial {
 public:
  Trial(std::uint64_t seed, const Setting& setting, const headrace::Device& device);

  /// `dense` arrays are in C order; `even` rows are whole vectors; with `frames`, most are batched.
  Data draw_data(int steps, bool dense, bool even, std::optional<int> frames);

  Dice dice;
  headrace::Pipeline pipeline;
  /// After the passes. The oracle takes the pipeline as it was written.
  headrace::graph::Graph graph;
  headrace::Options options{.batched = true};
  std::string description;
  /// Of the groups of the setting's kind.
  Features features;
  /// Of all kinds.
  std::size_t groups = 0;

 private:
  int rank_;
};

/// The first draw that has the setting's features, and few enough groups. Throws if none has.
Trial draw_trial(const Setting& setting, const headrace::Device& device, int round);

testing::AssertionResult matches_oracle(Data& data);

class PropertyTest : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;
  const headrace::Device& device() const { return *device_; }

  /// Of the emulator.
  int multiprocessors = headrace::test::EmulatorOptions{}.multiprocessors;

 private:
  std::optional<headrace::Device> device_;
};

}  // namespace property
