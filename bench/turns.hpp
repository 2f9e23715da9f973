#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "row.hpp"
#include "timing.hpp"

namespace bench {

struct Entrant {
  Timing timing;
  std::function<void()> run;
  /// After each run, untimed.
  std::function<void()> check = [] {};
};

/// Medians of runs taken in turn, after a turn of warm-up, so that the host's drift favours nobody.
/// Each follows an untimed run of its own, or it would pay for waking the threads that the one
/// before left idle.
inline std::vector<Timing> time_in_turn(const std::vector<Entrant>& entrants, int turns) {
  std::vector<std::vector<double>> times(entrants.size());
  for (int turn = -1; turn < turns; ++turn) {
    for (std::size_t index = 0; index < entrants.size(); ++index) {
      entrants[index].run();
      entrants[index].check();
      const double ms = median_ms(entrants[index].run, {.runs = 1, .total_ms = 0});
      entrants[index].check();
      if (turn >= 0) times[index].push_back(ms);
    }
  }
  std::vector<Timing> timings;
  for (std::size_t index = 0; index < entrants.size(); ++index) {
    std::ranges::sort(times[index]);
    timings.push_back(entrants[index].timing);
    timings.back().ms = times[index][turns / 2];
  }
  return timings;
}

}  // namespace bench
