// The cases of the property tests: what each draw has to reach.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "property/features.hpp"
#include "property/random_pipeline.hpp"
#include "support/devices.hpp"

namespace property {

struct Setting {
  /// With none, the default plan.
  std::optional<headrace::plan::Kind> kind;
  int rank;
  Features features;
  std::size_t most_groups;
  headrace::test::DeviceKind device{};

  Vocabulary vocabulary() const;
  std::string name() const;
};

std::vector<Setting> settings_up_to(Vocabulary vocabulary);
/// All of a card's, and one in so many of the others unless more rounds are asked for.
std::vector<Setting> sampled_settings_up_to(Vocabulary vocabulary, int one_in);
std::string setting_name(const testing::TestParamInfo<Setting>& info);

}  // namespace property
