#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tune/candidates.hpp"
#include "tune/edit.hpp"
#include "tune/forecast.hpp"

namespace headrace::tuning {

/// Equal for groups of the same kind of stages and of similar size.
std::string family_name(const TuningProblem& problem, const Stages& stages);

/// Groups that are tuned as one, such as neighbouring levels of a pyramid, with their configs.
class Family {
 public:
  struct Option {
    Candidate candidate;
    /// Equal wherever the kernel is the same, in other families too.
    std::string kernel;
    bool taken = false;
  };
  struct Pick {
    std::size_t option;
    /// The seconds that it is expected to save, over the effort of trying it.
    double promise;
  };
  /// Of trying an option; nothing if it cannot be tried now.
  using Effort = std::function<std::optional<double>(const Option&)>;

  /// `seconds` is a guess at what the members take, the first of which has `config`.
  Family(const TuningProblem& problem, std::vector<Stages> members,
         const plan::KernelConfig& config, double seconds);

  const std::vector<Stages>& members() const { return members_; }
  const plan::KernelConfig& config() const { return config_; }
  std::size_t present_option() const { return present_option_; }
  double seconds() const { return seconds_; }
  const Option& option(std::size_t number) const { return options_[number]; }
  Edit edit_for(const plan::KernelConfig& config) const;

  /// Among the options that are expected to save `least_seconds`.
  std::optional<Pick> most_promising(double least_seconds, const Effort& effort);
  /// Returns the number of the option, which may be there already.
  std::size_t add(const plan::KernelConfig& config) {
    return add(pricer_.evaluate(config).value());
  }
  void take(std::size_t option);
  /// A run took `extra_seconds` more with it than with the present config.
  void observe(std::size_t option, double extra_seconds);
  void move_to(std::size_t option, const plan::KernelConfig& config, double extra_seconds);

 private:
  std::size_t add(const Candidate& candidate);
  double seconds_after(double extra_seconds) const;

  const graph::Graph& graph_;
  std::vector<Stages> members_;
  CandidatePricer pricer_;
  std::size_t signature_;
  plan::KernelConfig config_;
  std::size_t present_option_ = 0;
  double seconds_;
  // Under the first config, to which the forecast's logarithms refer.
  double first_seconds_;
  double first_modelled_;
  std::vector<Option> options_;
  Forecast forecast_;
};

}  // namespace headrace::tuning
