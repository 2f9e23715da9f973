// Corrects the cost model by the timings so far: a Gaussian process over its error, in logarithms.
#pragma once

#include <cstddef>
#include <vector>

namespace headrace::tuning {

struct Features {
  int kind = 0;
  /// The modelled time, over that of the first config.
  double modelled = 0;
  /// Configs that are close in these tend to be misjudged alike.
  std::vector<double> settings{};
};

class Forecast {
 public:
  /// Returns the point's number.
  std::size_t add(Features features);
  /// Its timing is under way, so its neighbours have less to tell.
  void expect(std::size_t point) { expected_.condition(points_, point, 0); }
  void observe(std::size_t point, double value);

  double mean(std::size_t point);
  double deviation(std::size_t point);

 private:
  /// Keeps the Cholesky factor of the known points, and extends each other point's row on demand.
  class Process {
   public:
    struct Belief {
      std::vector<double> row{};
      double mean = 0;
      double explained = 0;
    };

    const Belief& belief(const std::vector<Features>& points, std::size_t point);
    void condition(const std::vector<Features>& points, std::size_t point, double value);

   private:
    struct Known {
      std::size_t point;
      double pivot;
      double surprise;
    };
    std::vector<Known> known_;
    std::vector<Belief> beliefs_;
  };

  std::vector<Features> points_;
  Process observed_;
  Process expected_;
};

/// The mean of max(0, 1 - exp(x)) for a normal x: the share of the present time that a trial saves.
double expected_saving(double mean, double deviation);

}  // namespace headrace::tuning
