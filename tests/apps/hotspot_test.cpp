#include "hotspot/hotspot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <headrace/headrace.hpp>

#include "apps/data.hpp"
#include "hotspot/chip.hpp"
#include "io/grid.hpp"
#include "support/devices.hpp"

namespace {

namespace hr = headrace;

class Hotspot : public hr::test::DeviceTest {
 protected:
  std::vector<float> run_rodinia(int side, std::int64_t steps) {
    const std::string suffix = side == 512 ? "512.gz" : "64";
    const auto temp = io::read_grid(data_path("hotspot/temp_" + suffix));
    const auto power = io::read_grid(data_path("hotspot/power_" + suffix));
    std::vector<float> result(temp.size(), NAN);
    hr::compile(hotspot::pipeline(hotspot::discretise({}, side, side), steps), device())
        .run({{"temp", hr::view(temp, {side, side})}, {"power", hr::view(power, {side, side})}},
             {{"result", hr::view(result, {side, side})}});
    return result;
  }
};
HEADRACE_ON_DEVICES(Hotspot, hr::test::DeviceKind::cpu, hr::test::DeviceKind::gpu);

TEST_P(Hotspot, MatchesRodiniasPublishedOutput) {
  SKIP_WITHOUT_DATA("hotspot");
  const auto published = io::read_grid(data_path("hotspot/output_512_2steps.gz"));
  const auto result = run_rodinia(512, 2);
  ASSERT_EQ(result.size(), published.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    ASSERT_NEAR(result[i], published.data()[i], 0.001) << "at " << i;
  }
}

TEST_P(Hotspot, MatchesDoublePrecisionOverLongRuns) {
  SKIP_WITHOUT_DATA("hotspot");
  struct Answer {
    int side, steps;
    double least, most, mean, centre;
  };
  for (const Answer& answer : {Answer{64, 2, 322.95116, 343.72738, 325.26129, 324.88807},
                               Answer{64, 60, 322.01471, 342.71812, 324.31778, 323.94399},
                               Answer{64, 500, 315.02696, 335.16719, 317.27768, 316.89975},
                               Answer{512, 2, 322.94825, 343.92697, 325.26106, 324.93548},
                               Answer{512, 60, 322.01200, 342.92285, 324.31755, 323.99128},
                               Answer{512, 500, 315.02502, 335.40139, 317.27749, 316.94617}}) {
    SCOPED_TRACE(testing::Message() << "side " << answer.side << ", steps " << answer.steps);
    const auto result = run_rodinia(answer.side, answer.steps);
    EXPECT_NEAR(std::ranges::min(result), answer.least, 0.005);
    EXPECT_NEAR(std::ranges::max(result), answer.most, 0.005);
    EXPECT_NEAR(std::accumulate(result.begin(), result.end(), 0.0) / result.size(), answer.mean,
                0.005);
    EXPECT_NEAR(result[answer.side / 2 * (answer.side + 1)], answer.centre, 0.005);
  }
}

TEST_P(Hotspot, TakesItsModelAndStepsPerRun) {
  const std::array<float, 6> temp{0, 16, 0, 0, 0, 0};
  const std::array<float, 6> power{0, 0, 0, 0, 0, 2};
  std::array<float, 6> result{};
  const hotspot::Conduct model{0.5F, 0.25F, 0.125F, 0.5F, 4};
  hr::compile(hotspot::pipeline({}, 60), device())
      .run({{"temp", hr::view(temp, {2, 3})}, {"power", hr::view(power, {2, 3})}},
           {{"result", hr::view(result, {2, 3})}}, {{"model", model}, {"steps", std::int64_t{1}}});
  EXPECT_EQ(result, (std::array<float, 6>{3, 8, 3, 1, 2, 2}));
}

TEST(Chip, HasRodiniasCoefficients) {
  const hotspot::Conduct model = hotspot::discretise({}, 512, 512);
  EXPECT_FLOAT_EQ(model.step_over_capacitance, 0.3413333F);
  EXPECT_FLOAT_EQ(model.conductance_x, 0.1F);
  EXPECT_FLOAT_EQ(model.conductance_z, 0.0001953125F);
}

TEST(Chip, ConductsBetterAcrossANarrowCell) {
  const hotspot::Conduct model = hotspot::discretise({}, 32, 64);
  EXPECT_FLOAT_EQ(model.conductance_x, 0.2F);
  EXPECT_FLOAT_EQ(model.conductance_y, 0.05F);
}

TEST(Chip, RefusesAGridOnWhichItWouldDiverge) {
  EXPECT_NO_THROW(hotspot::discretise({}, 1385, 1385));
  EXPECT_THROW(hotspot::discretise({}, 1386, 1386), hr::Error);
  EXPECT_NO_THROW(hotspot::discretise({.side = 0.064}, 2048, 2048));
}

}  // namespace
