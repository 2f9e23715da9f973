#include <vector>

#include <headrace/headrace.hpp>

#include "emulator/emulator.hpp"
#include "support/devices.hpp"

namespace headrace {
namespace {

constexpr int kRows = 96;
constexpr int kColumns = 128;
constexpr int kSteps = 120;
constexpr int kEvery = 2;

/// Each step adds 1 everywhere, and 1,000 at one point. An `until` stops half way.
void expect_observed(const Device& device, bool stops) {
  Pipeline p;
  const AnyField point = p.input("point", DType::int32, 2);
  const AnyField amount = p.input("amount", DType::int32, 1);
  const AnyFields start{p.input("x", DType::int32, 2)};
  const auto body = [&](const AnyFields& now) {
    return AnyFields{inject(now[0] + 1, point, amount)};
  };
  const auto observe = [&](const AnyFields& now) {
    return std::vector{record(now[0], point), snapshot(now[0], kEvery)};
  };
  const auto test = [](const AnyFields& now) { return now[0].min() >= 7 + kSteps / 2; };
  const Observed run = stops ? iterate(until(test, 4, kSteps), start, body, observe)
                             : iterate(kSteps, start, body, observe);
  p.output("trace", run.series[0]);
  p.output("frames", run.series[1]);

  const std::vector<int> x(std::size_t{kRows} * kColumns, 7);
  const std::vector<int> at{50, 3};
  const std::vector<int> thousand{1000};
  std::vector<int> trace(kSteps, -1);
  std::vector<int> frames(x.size() * kSteps / kEvery, -1);
  compile(p, device).run({{"x", view(x, {kRows, kColumns})},
                          {"point", view(at, {1, 2})},
                          {"amount", view(thousand, {1})}},
                         {{"trace", view(trace, {kSteps, 1})},
                          {"frames", view(frames, {kSteps / kEvery, kRows, kColumns})}});

  std::vector<int> expected;
  for (int step = 1; step <= kSteps; ++step) {
    const int taken = stops && step > kSteps / 2 ? 0 : 1;
    EXPECT_EQ(trace[step - 1], taken * (7 + 1001 * step));
    if (step % kEvery != 0) continue;
    expected.insert(expected.end(), x.size(), taken * (7 + step));
    expected[expected.size() - x.size() + 50L * kColumns + 3] += taken * 1000 * step;
  }
  EXPECT_TRUE(frames == expected);
}

class Observers : public test::DeviceTest {};
HEADRACE_ON_EVERY_DEVICE(Observers);

TEST_P(Observers, SeeEachStepAsItEnds) {
  for (const bool stops : {false, true}) expect_observed(device(), stops);
}

TEST(Snapshots, NeedNotFitOnTheCard) {
  constexpr std::size_t kAll = sizeof(int) * kRows * kColumns * kSteps / kEvery;
  for (const bool stops : {false, true})
    expect_observed(test::emulated_gpu({.capacity_bytes = kAll / 3}), stops);
}

}  // namespace
}  // namespace headrace
