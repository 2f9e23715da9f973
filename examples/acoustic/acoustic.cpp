// A pulse of sound spreads through two layers of rock. Plain loops check the last field.
// usage: acoustic [DEVICE [SECONDS_TO_TUNE]]
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <headrace/headrace.hpp>

#include "pipeline.hpp"

namespace hr = headrace;

constexpr std::array kExtents{22, 26, 40};
constexpr std::array kStrides{kExtents[1] * kExtents[2], kExtents[2], 1};
constexpr int kCells = kExtents[0] * kStrides[0];
constexpr int kSteps = 31;

int coordinate(int cell, int axis) { return cell / kStrides[axis] % kExtents[axis]; }

std::vector<double> expected_field(const std::vector<float>& pulse,
                                   const std::vector<float>& courant) {
  constexpr std::array kSecondDerivative{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  std::vector<double> now(pulse.begin(), pulse.end());
  std::vector<double> other = now;  // the step before, overwritten by the step after
  for (int step = 0; step < kSteps; ++step, now.swap(other)) {
    for (int cell = 0; cell < kCells; ++cell) {
      double laplacian = 0;
      for (int axis = 0; axis < 3; ++axis) {
        for (int r = -4, at = coordinate(cell, axis) + r; r <= 4; ++r, ++at) {
          if (at >= 0 && at < kExtents[axis])
            laplacian += kSecondDerivative[std::abs(r)] * now[cell + r * kStrides[axis]];
        }
      }
      other[cell] = 2 * now[cell] - other[cell] + courant[cell] * laplacian;
    }
  }
  return now;
}

int main(int argc, char** argv) try {
  std::vector<float> pulse(kCells);
  std::vector<float> courant(kCells);
  std::vector<float> result(kCells);
  for (int cell = 0; cell < kCells; ++cell) {
    const double distance =
        std::hypot(coordinate(cell, 0) - 8, coordinate(cell, 1) - 12, coordinate(cell, 2) - 17);
    pulse[cell] = static_cast<float>(std::exp(-distance * distance / 8));
    courant[cell] = coordinate(cell, 0) < 13 ? 0.09F : 0.16F;  // stable below 0.2
  }
  const hr::Shape grid{kExtents[0], kExtents[1], kExtents[2]};
  const hr::Bindings inputs{{"now", hr::view(pulse, grid)},
                            {"before", hr::view(pulse, grid)},
                            {"courant", hr::view(courant, grid)}};
  const hr::Bindings outputs{{"result", hr::view(result, grid)}};

  const hr::Program program =
      hr::compile(acoustic::pipeline(kSteps), hr::Device::parse(argc > 1 ? argv[1] : "auto"));
  if (argc > 2) hr::tune(program, inputs, outputs, {}, {.seconds = std::atof(argv[2])});
  program.run(inputs, outputs);

  const std::vector<double> expected = expected_field(pulse, courant);
  double energy = 0;
  int wrong = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    energy += expected[cell] * expected[cell];
    wrong += std::abs(result[cell] - expected[cell]) < 1e-5 ? 0 : 1;
  }
  std::printf("sum of squares %.3f; %d wrong cells\n", energy, wrong);
  return wrong == 0 ? 0 : 1;
} catch (const hr::Error& error) {
  std::fprintf(stderr, "acoustic: %s\n", error.what());
  return 1;
}
