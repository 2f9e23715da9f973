#include "tune/family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace headrace::tuning {
namespace {

/// The model prunes what it prices this much above its favourite, but for the best of each kind.
constexpr double kMostModelledRatio = 3;
constexpr int kLeastOfKind = 16;
constexpr int kMostOfKind = 600;
/// A disaster tells little about its neighbours, and the share of a group is only a guess.
constexpr double kWorstObservedRatio = 2;
constexpr double kBestObservedRatio = 0.4;

double doublings(std::int64_t number) {
  return std::log2(static_cast<double>(std::max<std::int64_t>(number, 1)));
}

Features features_of(const Candidate& candidate, double first_modelled) {
  Features features{static_cast<int>(candidate.config.kind),
                    std::log(candidate.seconds / first_modelled)};
  for (const auto& setting : plan::config_settings()) {
    if (setting.member != &plan::KernelConfig::depth)
      features.settings.push_back(doublings(candidate.config.*setting.member));
  }
  for (const std::int64_t extent : candidate.config.tile)
    features.settings.push_back(doublings(extent) / 2);
  features.settings.push_back(doublings(candidate.threads) / 2);
  features.settings.push_back(doublings(candidate.registers));
  return features;
}

}  // namespace

std::string family_name(const TuningProblem& problem, const Stages& stages) {
  const graph::Stage& last = problem.graph.stages[stages.back()];
  const auto elements =
      static_cast<std::uint64_t>(graph::volume(problem.sizes.extents[last.domain]));
  return fmt::format("{}{} {}", group_signature(problem.graph, stages), last.scope,
                     std::bit_width(elements) / 2);
}

Family::Family(const TuningProblem& problem, std::vector<Stages> members,
               const plan::KernelConfig& config, double seconds)
    : graph_(problem.graph),
      members_(std::move(members)),
      pricer_(problem, members_[0]),
      signature_(std::hash<std::string>{}(group_signature(graph_, members_[0]))),
      config_(config),
      seconds_(seconds),
      first_seconds_(seconds) {
  const Candidate first = pricer_.evaluate(config).value();
  first_modelled_ = first.seconds;
  add(first);
  take(0);
  observe(0, 0);

  const std::vector<Candidate> candidates = pricer_.candidates();
  std::map<plan::Kind, int> of_kind;
  for (const Candidate& candidate : candidates) {
    const bool near = candidate.seconds <= kMostModelledRatio * candidates.front().seconds;
    if (++of_kind[candidate.config.kind] <= (near ? kMostOfKind : kLeastOfKind)) add(candidate);
  }
  move_to(0, config, 0);
}

std::size_t Family::add(const Candidate& candidate) {
  std::string kernel = fmt::format("{} {}", describe(without_depth(candidate.config)), signature_);
  const auto known = std::ranges::find(options_, kernel, &Option::kernel);
  if (known != options_.end()) return known - options_.begin();
  options_.push_back({candidate, std::move(kernel)});
  return forecast_.add(features_of(candidate, first_modelled_));
}

Edit Family::edit_for(const plan::KernelConfig& config) const {
  Edit edit;
  for (const Stages& member : members_) edit.push_back(group_of(graph_, member, config));
  return edit;
}

std::optional<Family::Pick> Family::most_promising(double least_seconds, const Effort& effort) {
  std::optional<Pick> best;
  const double present = std::log(seconds_ / first_seconds_);
  for (std::size_t number = 0; number < options_.size(); ++number) {
    if (options_[number].taken) continue;
    const double saving =
        seconds_ * expected_saving(forecast_.mean(number) - present, forecast_.deviation(number));
    if (saving < least_seconds) continue;
    const std::optional<double> price = effort(options_[number]);
    if (price && (!best || saving / *price > best->promise)) best = {number, saving / *price};
  }
  return best;
}

void Family::take(std::size_t option) {
  options_[option].taken = true;
  forecast_.expect(option);
}

double Family::seconds_after(double extra_seconds) const {
  return std::clamp(seconds_ + extra_seconds, kBestObservedRatio * seconds_,
                    kWorstObservedRatio * seconds_);
}

void Family::observe(std::size_t option, double extra_seconds) {
  forecast_.observe(option, std::log(seconds_after(extra_seconds) / first_seconds_));
}

void Family::move_to(std::size_t option, const plan::KernelConfig& config, double extra_seconds) {
  present_option_ = option;
  config_ = config;
  seconds_ = seconds_after(extra_seconds);
  for (const Candidate& candidate : pricer_.neighbours(config)) add(candidate);
}

}  // namespace headrace::tuning
