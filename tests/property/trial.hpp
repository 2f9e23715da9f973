// A random pipeline and plan, with arrays and the oracle's answer for them.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "plan/schedule.hpp"
#include "property/random_array.hpp"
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
  /// With no `kind`, the default plan.
  Trial(std::uint64_t seed, int rank, const headrace::Device& device,
        std::optional<headrace::plan::Kind> kind);

  /// `dense` arrays are in C order; `even` rows are whole vectors; with `frames`, most are batched.
  Data draw_data(bool dense, bool even, std::optional<int> frames);

  Dice dice;
  headrace::Pipeline pipeline;
  headrace::graph::Graph graph;
  headrace::Options options;
  std::string description;

 private:
  int rank_;
};

testing::AssertionResult matches_oracle(Data& data);

struct Setting {
  headrace::test::DeviceKind device;
  std::optional<headrace::plan::Kind> kind;
  int rank;
};

/// Each kind at each rank that it supports, on each device.
std::vector<Setting> all_settings();
std::string setting_name(const testing::TestParamInfo<Setting>& info);

class PropertyTest : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;
  Trial draw_trial(int round, std::uint64_t salt) const;
  const headrace::Device& device() const { return *device_; }

 private:
  std::optional<headrace::Device> device_;
};

}  // namespace property
