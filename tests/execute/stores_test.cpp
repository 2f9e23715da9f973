// Sources and sinks. tests/property/chunks_test.cpp has random graphs on them.
#include <chrono>
#include <future>

#include "execute/heat.hpp"
#include "support/stores.hpp"

namespace headrace::test {
namespace {

class Stores : public HeatTest {
 protected:
  Program heat_within(std::optional<std::size_t> limit) const {
    Options options = planned();
    options.memory_limit = limit;
    return compile(heat_pipeline(), device(), options);
  }

  /// Calls `copy` with the places of each row of the region, in `tall` and in a dense buffer.
  void for_each_row(const Region& region, const auto& copy) const {
    for (std::int64_t row = 0; row < region.shape[0]; ++row)
      copy((region.origin[0] + row) * tall.columns + region.origin[1], row * region.shape[1]);
  }
  void read(const Region& region, std::span<float> to) const {
    for_each_row(region, [&](std::int64_t own, std::int64_t dense) {
      std::copy_n(&tall.temp[own], region.shape[1], &to[dense]);
    });
  }
  void write(const Region& region, std::span<const float> from) {
    for_each_row(region, [&](std::int64_t own, std::int64_t dense) {
      std::copy_n(&from[dense], region.shape[1], &tall.result[own]);
    });
  }
  void run(const View& temp, const View& result, int steps = 2) const {
    heat_within(kLimit).run({{"temp", temp}, tall.inputs()[1]}, {{"result", result}},
                            {{"steps", steps}});
  }

  static constexpr std::size_t kLimit = 30000;
  Plate tall{400, 24};
};
HEADRACE_ON_EVERY_DEVICE(Stores);

TEST_P(Stores, PassEachChunkOnceHoweverTheRunIsCut) {
  for (const int steps : {0, 2, 9}) {
    for (const Shape& chunks : {Shape{7, 5}, {400, 3}, {1000, 1000}}) {
      std::ranges::fill(tall.result, kUntouched);
      const CountingStore temp(view(tall.temp, tall.shape()), chunks, false);
      const CountingStore result(view(tall.result, tall.shape()), chunks, true);
      run(temp.view(), result.view(), steps);
      EXPECT_EQ(tall.result, tall.after(steps));
      for (const CountingStore* store : {&temp, &result}) {
        EXPECT_EQ(store->most_visits(), 1);
        EXPECT_EQ(store->elements(), std::ssize(tall.temp));
      }
    }
  }
}

TEST_P(Stores, MayBeOneArrayUnseen) {
  const Floats expected = tall.after(2);
  const CountingStore before(view(tall.temp, tall.shape()), {}, false);
  const CountingStore after(view(tall.temp, tall.shape()), {}, true);
  run(before.view(), after.view());
  EXPECT_EQ(tall.temp, expected);
}

// The last read waits for the first write, so the run ends only if the two overlap.
TEST_P(Stores, AreReadAndWrittenAtOnce) {
  const Shape frames{8, 50, 24};
  std::promise<void> written;
  bool overlapped = false;
  const Source<float> temp({frames}, [&](const Region& region, std::span<float> to) {
    if (region.origin[0] + region.shape[0] == frames[0] && !overlapped) {
      overlapped =
          written.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::ready;
    }
    std::ranges::fill(to, 0);
  });
  const Sink<float> result({frames, {1, 50, 24}}, [&](const Region& region, auto /*from*/) {
    if (region.origin[0] == 0) written.set_value();
  });
  heat_within(kLimit * 2)
      .run({{"temp", temp}, {"power", view(tall.power.data(), {50, 24})}}, {{"result", result}});
  EXPECT_TRUE(overlapped);
}

TEST_P(Stores, HandOnWhatTheyThrowAndTheProgramRunsAgain) {
  int failing = 0;
  const auto count = [&] {
    if (--failing == 0) throw Error("the cable is loose");
  };
  const Program program = heat_within(kLimit);
  for (const bool reading : {true, false}) {
    const Source<float> temp({tall.shape(), {16, 8}}, [&](const Region& region, auto to) {
      if (reading) count();
      read(region, to);
    });
    const Sink<float> result({tall.shape(), {16, 8}}, [&](const Region& region, auto from) {
      if (!reading) count();
      write(region, from);
    });
    const auto attempt = [&] {
      program.run({{"temp", temp}, tall.inputs()[1]}, {{"result", result}});
    };
    for (const int call : {1, 3}) {
      failing = call;
      EXPECT_TRUE(throws("the cable is loose", attempt));
    }
    attempt();
    EXPECT_EQ(tall.result, tall.after(3));
  }
}

TEST_P(Stores, AreRefusedWhereTheyCannotServe) {
  const auto never = [](const Region& /*region*/, auto /*elements*/) { FAIL(); };
  const Source<float> source({tall.shape(), {}, "plate.raw"}, never);
  const Sink<float> sink({tall.shape()}, never);
  EXPECT_TRUE(throws("input 'temp' is a sink", [&] { run(sink, sink); }));
  EXPECT_TRUE(throws("output 'result' is a source", [&] { run(source, source); }));
  EXPECT_TRUE(throws("output 'result' is the store of input 'temp'", [&] {
    run(source, Sink<float>({tall.shape(), {}, "plate.raw"}, never));
  }));
  EXPECT_TRUE(throws("cannot have chunks of", [&] {
    run(Source<float>({tall.shape(), {4, 0}}, never), sink);
  }));
  EXPECT_TRUE(throws("only a run takes", [&] {
    heat().prepare({{"temp", source}, tall.inputs()[1]}, tall.outputs());
  }));
}

}  // namespace
}  // namespace headrace::test
