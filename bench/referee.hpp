// Times the contenders of one workload by one method, and holds them to one result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "row.hpp"
#include "workload.hpp"

namespace bench {

/// Gives the function that computes the workload's outputs, for a step count if it iterates.
using Contender = std::function<std::function<void()>(std::optional<std::int64_t> steps)>;

class Referee {
 public:
  Referee(const Workload& workload, const Settings& settings);

  /// The median in milliseconds. Throws if the outputs differ from the first contender's.
  double time(const std::string& name, const Contender& contender);
  /// Gives `timing` the median of the contender that `enter` makes, or else the error.
  Timing attempt(Timing timing, const std::function<Contender()>& enter);

 private:
  using Outputs = std::vector<std::vector<std::byte>>;

  void poison() const;
  void check(const std::string& occasion, Outputs& expected, bool may_be_blank);

  const Workload& workload_;
  bool brief_;
  bool check_early_;
  std::optional<std::string> first_;
  Outputs early_;
  Outputs final_;
  Outputs got_;
};

}  // namespace bench
