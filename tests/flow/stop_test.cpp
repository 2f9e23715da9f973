// A source that ends because of a stop, before the runner's own callback has heard of it.
#include <atomic>
#include <latch>
#include <stop_token>
#include <thread>

#include <headrace/deadline_stream.hpp>
#include <headrace/hybrid_pipeline.hpp>
#include <headrace/process_network.hpp>

#include "flow/streams_rig.hpp"

namespace streams_test {
namespace {

/// Callbacks run one at a time, the latest first, and the source's lasts until the run is over.
void expect_cancelled(const std::function<void(const Step&, std::stop_token)>& run) {
  for (const int frames : {0, 3}) {
    for (const bool throws : {false, true}) {
      std::stop_source stop;
      std::latch closed(1);
      std::latch over(1);
      std::optional<std::stop_callback<std::function<void()>>> closer;
      std::jthread user;
      const Step blocking = source("camera", {writes<int>("x")}, [&](const Token& token) {
        if (token.index() < frames) return true;
        closer.emplace(stop.get_token(), [&] {
          closed.count_down();
          over.wait();
        });
        user = std::jthread([&] { stop.request_stop(); });
        closed.wait();
        if (throws) throw Injected{0};
        return false;
      });
      EXPECT_THROW(run(blocking, stop.get_token()), Cancelled) << frames << " " << throws;
      over.count_down();
    }
  }
}

Step discard() {
  return sink("discard", {reads("x")}, [](const Token&) {});
}

TEST(AStopThatEndsTheSource, CancelsAHybridPipeline) {
  expect_cancelled([](const Step& first, std::stop_token stop) {
    HybridPipeline(Device::cpu()).run({first, discard()}, {.stop = std::move(stop)});
  });
}

TEST(AStopThatEndsTheSource, CancelsADeadlineStream) {
  expect_cancelled([](const Step& first, std::stop_token stop) {
    DeadlineStream(Device::cpu())
        .run({first, discard()}, {.deadline = std::chrono::hours(1), .stop = std::move(stop)});
  });
}

TEST(AStopThatEndsTheSource, CancelsANetworkAndShowsNoProcessTheEnd) {
  std::atomic<bool> saw_the_end = false;
  const Step reader = host_process("reader", {reads("x")}, [&](const Process& self) {
    while (self.read<int>("x")) {
    }
    saw_the_end = true;
  });
  expect_cancelled([&](const Step& first, std::stop_token stop) {
    ProcessNetwork(Device::cpu()).run({first, reader}, {.stop = std::move(stop)});
  });
  EXPECT_FALSE(saw_the_end);
}

}  // namespace
}  // namespace streams_test
