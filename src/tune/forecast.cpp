#include "tune/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace headrace::tuning {
namespace {

// Standard deviations of the model's error: in its slope, for a whole kind, and from config to
// config.
constexpr double kSlopeError = 0.3;
constexpr double kKindError = 0.2;
constexpr double kLocalError = 0.25;
constexpr double kLoneError = 0.03;
/// The doublings of settings over which errors stay alike.
constexpr double kReach = 5;

double covariance(const Features& a, const Features& b) {
  const double slope = kSlopeError * kSlopeError * a.modelled * b.modelled;
  if (a.kind != b.kind) return slope;
  double distance = 0;
  for (std::size_t index = 0; index < a.settings.size(); ++index)
    distance += std::abs(a.settings[index] - b.settings[index]);
  return slope + kKindError * kKindError + kLocalError * kLocalError * std::exp(-distance / kReach);
}

double variance_left(const Features& point, double explained) {
  return std::max(covariance(point, point) - explained, 0.0) + kLoneError * kLoneError;
}

double normal_share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

}  // namespace

const Forecast::Process::Belief& Forecast::Process::belief(const std::vector<Features>& points,
                                                           std::size_t point) {
  beliefs_.resize(points.size());
  Belief& own = beliefs_[point];
  while (own.row.size() < known_.size()) {
    const Known& next = known_[own.row.size()];
    const double shared =
        std::inner_product(own.row.begin(), own.row.end(), beliefs_[next.point].row.begin(), 0.0);
    const double entry = (covariance(points[point], points[next.point]) - shared) / next.pivot;
    own.row.push_back(entry);
    own.mean += entry * next.surprise;
    own.explained += entry * entry;
  }
  return own;
}

void Forecast::Process::condition(const std::vector<Features>& points, std::size_t point,
                                  double value) {
  const Belief& before = belief(points, point);
  const double pivot = std::sqrt(variance_left(points[point], before.explained));
  known_.push_back({point, pivot, (value - before.mean) / pivot});
}

std::size_t Forecast::add(Features features) {
  points_.push_back(std::move(features));
  return points_.size() - 1;
}

void Forecast::observe(std::size_t point, double value) {
  observed_.condition(points_, point, value - points_[point].modelled);
}

double Forecast::mean(std::size_t point) {
  return points_[point].modelled + observed_.belief(points_, point).mean;
}

double Forecast::deviation(std::size_t point) {
  return std::sqrt(variance_left(points_[point], expected_.belief(points_, point).explained));
}

double expected_saving(double mean, double deviation) {
  const double z = -mean / deviation;
  return normal_share_below(z) -
         std::exp(mean + deviation * deviation / 2) * normal_share_below(z - deviation);
}

}  // namespace headrace::tuning
