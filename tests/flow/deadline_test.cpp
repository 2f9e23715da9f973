// What a deadline stream does whatever the timing. batch_policy_test.cpp has its decisions.
#include <headrace/deadline_stream.hpp>

#include <atomic>
#include <numeric>
#include <thread>

#include "flow/streams_rig.hpp"

namespace streams_test {
namespace {

constexpr int kFrameWords = 5;
constexpr Milliseconds kAmple = std::chrono::hours(1);

Words frame_words(std::int64_t number) {
  Words words(kFrameWords);
  std::iota(words.begin(), words.end(), 7 * number);
  return words;
}

/// `before` sees each frame's number first, also that of the end.
Step camera(std::int64_t frames, const std::function<void(std::int64_t)>& before = {}) {
  return source("camera", {writes<unsigned>("x", {kFrameWords})}, [=](const Token& frame) {
    if (before) before(frame.index());
    std::ranges::copy(frame_words(frame.index()), frame.data<unsigned>("x"));
    return frame.index() < frames;
  });
}

Step screen(const char* array, const std::function<void(std::int64_t, const Words&)>& show) {
  return sink("screen", {reads(array)}, [=](const Token& frame) {
    const auto words = frame.span<const unsigned>(array);
    show(frame.index(), Words(words.begin(), words.end()));
  });
}

void await_count(const std::atomic<std::int64_t>& count, std::int64_t least) {
  while (count < least) std::this_thread::yield();
}

class Deadlines : public test::DeviceTest {
 protected:
  static Step doubling(const Device& device, const char* from, const char* to) {
    return program_step(to, compile(blend_pipeline("a", "b", "out"), device),
                        {reads(from).as("a"), reads(from).as("b"), writes(to).as("out")});
  }
  static Words doubled(const Words& words) { return blended(words, words, 0); }
};
HEADRACE_ON_EVERY_DEVICE(Deadlines);

TEST_P(Deadlines, TakeNoBatchOfNarrowFramesForAColourPicture) {
  const auto run = [&](const Shape& shape) {
    std::vector<Words> shown;
    const auto words = [&](std::int64_t number) { return Words(shape.elements(), 7 + number); };
    DeadlineStream(device()).run(
        {source("camera", {writes<unsigned>("x", shape)},
                [&](const Token& frame) {
                  std::ranges::copy(words(frame.index()), frame.data<unsigned>("x"));
                  return frame.index() < 9;
                }),
         doubling(device(), "x", "y"),
         screen("y", [&](std::int64_t, const Words& frame) { shown.push_back(frame); })},
        {.deadline = kAmple, .max_batch = 2});
    ASSERT_EQ(shown.size(), 9U);
    for (int number = 0; number < 9; ++number) EXPECT_EQ(shown[number], doubled(words(number)));
  };
  run({3});
  EXPECT_ERROR("holds 3 channels", run({5, 3}));
}

// Programs in batches, a function in the stream, a parallel step, and a Program with state.
TEST_P(Deadlines, EqualASequentialRunAndPassOnAnyStepsException) {
  constexpr int kFrames = 70;
  Dice dice(1);
  for (int failing = -1; failing < 4 * property::rounds(); ++failing) {
    const Device device = drawn_device(GetParam(), dice);
    const Blender blend(GetParam(), device);
    const std::int64_t fatal = dice.between(0, kFrames - 1);
    const auto strike = [&](int step, std::int64_t frame) {
      if (step == failing % 4 && frame == fatal) throw Injected{step};
    };
    const Words table = frame_words(99);
    const Program program = compile(blend_pipeline("a", "b", "out"), device);
    Pipeline accumulate;
    const auto sum = accumulate.stage(Blend{0}, at(accumulate.input<unsigned, 1>("sum")),
                                      at(accumulate.input<unsigned, 1>("w")));
    accumulate.output("sum", sum);
    accumulate.output("total", accumulate.stage(Blend{0}, at(sum), at(sum)));

    Words state(kFrameWords);
    std::int64_t shown = 0;
    const Steps steps{
        camera(kFrames, [&](std::int64_t frame) { strike(0, frame); }),
        program_step(
            "table", program,
            {reads("x").as("a"), consults("b", view(table, {kFrameWords})), writes("y").as("out")}),
        device_step("own", {reads("x"), reads("y"), writes<unsigned>("z", {kFrameWords})},
                    [&](const Token& frame) {
                      strike(1, frame.index());
                      blend(frame.stream(), frame.data<unsigned>("z"),
                            frame.data<const unsigned>("x"), frame.data<const unsigned>("y"),
                            kFrameWords, frame.index());
                    }),
        doubling(device, "z", "v"),
        host_step(
            "copy", {reads("v"), writes<unsigned>("w", {kFrameWords})},
            [&](const Token& frame) {
              strike(2, frame.index());
              std::ranges::copy(frame.span<const unsigned>("v"), frame.data<unsigned>("w"));
            },
            Calls::parallel),
        program_step("accumulate", compile(accumulate, device),
                     {keeps<unsigned>("sum", {kFrameWords})}),
        screen("total", [&](std::int64_t frame, const Words& total) {
          strike(3, frame);
          const Words x = frame_words(shown);
          state = blended(state, doubled(blended(x, blended(x, table, 0), shown)), 0);
          EXPECT_EQ(frame, shown++);
          EXPECT_EQ(total, doubled(state));
        })};

    int woken = 0;
    DeadlineReport report;
    const DeadlineOptions options{
        .deadline = kAmple,
        .max_batch = failing < 0 ? 6 : static_cast<int>(dice.between(1, 7)),
        .wake_source = [&] { ++woken; }};
    EXPECT_EQ(injected_step([&] { report = DeadlineStream(device).run(steps, options); }),
              failing % 4);
    EXPECT_EQ(woken, failing < 0 ? 0 : 1);
    if (failing >= 0) continue;
    EXPECT_EQ(std::tuple(shown, report.frames, report.dropped, report.missed),
              std::tuple(kFrames, kFrames, 0, 0));
  }
}

// The source would wait for ever if a frame waited for others to join it.
TEST_P(Deadlines, FlushAPartBatch) {
  std::atomic<std::int64_t> shown = 0;
  const auto start = std::chrono::steady_clock::now();
  DeadlineStream(device()).run(
      {camera(12, [&](std::int64_t frame) { await_count(shown, frame); }),
       doubling(device(), "x", "y"),
       screen("y",
              [&](std::int64_t frame, const Words& y) {
                EXPECT_EQ(y, doubled(frame_words(frame)));
                ++shown;
              })},
      {.deadline = Milliseconds(20),
       .interval = Milliseconds(1),
       .arrival = [&](std::int64_t frame) { return start + std::chrono::milliseconds(frame); }});
  EXPECT_EQ(shown, 12);
}

TEST_P(Deadlines, ReportAnOverflowOfAnEmitInABatch) {
  Pipeline p;
  p.output("odd", p.emit<unsigned>(2, flow_test::KeepOdd{}, at(p.input<unsigned, 1>("x"))).items);
  const Steps steps{camera(9), program_step("odd", compile(p, device())),
                    screen("odd", [](std::int64_t frame, const Words& odd) {
                      EXPECT_EQ(std::pair(frame, odd), std::pair(0L, Words{1, 3}));
                    })};
  EXPECT_THROW(DeadlineStream(device()).run(steps, {.deadline = kAmple, .max_batch = 2}),
               CapacityExceeded);
}

TEST_P(Deadlines, AllocateNothingForAFrame) {
  if (GetParam() == DeviceKind::emulator) GTEST_SKIP() << "the emulator allocates";
  const std::int64_t count = many_tokens(GetParam()) / 20;
  Footprint footprint;
  const auto measure = [&](const Token& frame) {
    if (frame.index() == count / 10) footprint.begin();
    if (frame.index() == count - 1) footprint.end();
  };
  const Step counter =
      source("count", {writes<unsigned>("x", {kFrameWords})}, [&](const Token& frame) {
        std::ranges::fill(frame.span<unsigned>("x"), frame.index());
        return frame.index() < count;
      });
  DeadlineStream(device()).run({counter, doubling(device(), "x", "y"),
                                host_step(
                                    "idle", {reads("y")}, [](const Token&) {}, Calls::parallel),
                                sink("measure", {}, measure)},
                               {.deadline = kAmple, .max_batch = 4});
  // A queue may yet need one more event than it ever did before.
  EXPECT_LE(footprint.allocations, GetParam() == DeviceKind::gpu ? 16 : 0);
}

TEST(Deadline, HoldsBackOrDropsWhatASlowSinkLeavesNoRoomFor) {
  constexpr int kFrames = 200;
  const DeadlineStream stream(Device::cpu());
  std::atomic<std::int64_t> asked = 0;
  const Step counted = camera(kFrames, [&](std::int64_t frame) { asked = frame; });

  std::int64_t lead = 0;
  const auto dawdle = [&](std::int64_t frame, const Words&) {
    std::this_thread::yield();
    lead = std::max(lead, asked - frame);
  };
  EXPECT_EQ(stream.run({counted, screen("x", dawdle)}, {.deadline = kAmple}).dropped, 0);
  EXPECT_LT(lead, 8);

  asked = 0;
  std::int64_t shown = 0;
  const auto stall = [&](std::int64_t frame, const Words& x) {
    await_count(asked, kFrames);
    EXPECT_EQ(x, frame_words(frame));
    ++shown;
  };
  const DeadlineReport report =
      stream.run({counted, screen("x", stall)}, {.deadline = kAmple, .overload = Overload::drop});
  EXPECT_EQ(report.frames, kFrames);
  EXPECT_EQ(report.dropped, kFrames - shown);
  EXPECT_TRUE(shown > 0 && shown < 8) << shown;
}

TEST(Deadline, CountsLatencyFromTheCapture) {
  const auto every_tenth_is_old = [](std::int64_t frame) {
    return std::chrono::steady_clock::now() - std::chrono::hours(frame % 10 == 0 ? 3 : 0);
  };
  const DeadlineReport report = DeadlineStream(Device::cpu())
                                    .run({camera(100), sink("none", {}, [](const Token&) {})},
                                         {.deadline = kAmple, .arrival = every_tenth_is_old});
  EXPECT_EQ(report.missed, 10);
  EXPECT_LT(report.p90, kAmple);
  EXPECT_NEAR(report.p99 / kAmple, 3, 0.04);
}

TEST(Deadline, AStopWakesTheSourceAndIsNoCompletion) {
  std::stop_source stop;
  std::atomic<std::int64_t> woken = 0;
  const Steps steps{camera(2, [&](std::int64_t frame) { await_count(woken, frame); }),
                    sink("stop", {}, [&](const Token&) { stop.request_stop(); })};
  const DeadlineOptions options{
      .deadline = kAmple, .wake_source = [&] { woken = 9; }, .stop = stop.get_token()};
  EXPECT_THROW(DeadlineStream(test::emulated_gpu()).run(steps, options), Cancelled);
}

TEST(Deadline, KeepsItsMemoryLimitAndSurvivesFaultsOfTheDevice) {
  const test::EmulatorOptions emulator;
  const Device device = test::emulated_gpu(emulator);
  const Steps steps{camera(6), device_step("idle", {reads("x")}, [](const Token&) {})};
  const auto run = [&](std::size_t limit) {
    DeadlineStream(device).run(steps, {.deadline = kAmple, .memory_limit = limit});
  };
  EXPECT_ERROR("needs at least 768 bytes", run(767));
  using test::Fault;
  for (const Fault fault : {Fault::allocation, Fault::refused_copy, Fault::broken_copy}) {
    int spared = 0;
    for (bool threw = true; threw; ++spared) {
      emulator.monitor->inject(fault, spared);
      threw = test::throws("injected", [&] { run(768); });
      ASSERT_EQ(threw, emulator.monitor->disarm());
    }
    EXPECT_GT(spared, 2);
  }
  EXPECT_EQ(emulator.monitor->device.peak, 768);
  EXPECT_EQ(emulator.monitor->device.live + emulator.monitor->pinned.live, 0);
}

TEST(Deadline, RefusesWhatCannotRun) {
  const DeadlineStream stream(Device::cpu());
  const Steps steps{camera(0), sink("none", {}, [](const Token&) {})};
  EXPECT_EQ(stream.run(steps, {.deadline = kAmple}).frames, 0);
  EXPECT_ERROR("a step after it", stream.run({camera(1)}, {.deadline = kAmple}));
  EXPECT_ERROR("the deadline is 0 ms", stream.run(steps, {.deadline = {}}));
  EXPECT_ERROR("the interval is -", stream.run(steps, {.deadline = kAmple, .interval = -kAmple}));
  EXPECT_ERROR("the headroom is 1", stream.run(steps, {.deadline = kAmple, .headroom = 1}));
  EXPECT_ERROR("max_batch is 0", stream.run(steps, {.deadline = kAmple, .max_batch = 0}));
}

}  // namespace
}  // namespace streams_test
