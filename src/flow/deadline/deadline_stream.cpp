#include <headrace/deadline_stream.hpp>

#include <algorithm>
#include <cmath>
#include <thread>
#include <tuple>

#include "device/parallel.hpp"
#include "flow/deadline/frame_caller.hpp"
#include "flow/deadline/stage.hpp"
#include "flow/steps/memory.hpp"
#include "graph/fail.hpp"

namespace headrace::flow {
namespace {

constexpr int kMostBatchFrames = 1024;
constexpr std::int64_t kMostBatchBytes = std::int64_t{128} << 20;
constexpr double kLongestMilliseconds = 86'400'000;

void check_stream(const Wiring& wiring, const DeadlineOptions& options) {
  wiring.require_line();
  if (wiring.nodes.size() < 2 || !wiring.nodes.front().spec->fill)
    fail("a deadline stream needs a source with a function, and a step after it");
  const auto require_time = [](const char* name, Milliseconds time) {
    if (time.count() > 0 && time.count() <= kLongestMilliseconds) return;
    fail("the {} is {} ms; it must be above 0, and a day at most", name, time.count());
  };
  require_time("deadline", options.deadline);
  if (options.interval) require_time("interval", *options.interval);
  if (std::isnan(options.headroom) || options.headroom < 0 || options.headroom >= 1)
    fail("the headroom is {}; it must be from 0 to below 1", options.headroom);
  if (options.max_batch < 1 || options.max_batch > kMostBatchFrames)
    fail("max_batch is {}; it must be from 1 to {}", options.max_batch, kMostBatchFrames);
}

int most_frames(const Wiring& wiring, const Layout& layout, const DeadlineOptions& options) {
  const auto batches = [&](const Node& node) { return takes_batches(wiring, node, layout.shapes); };
  std::int64_t most = std::ranges::any_of(wiring.nodes, batches) ? options.max_batch : 1;
  most = std::clamp<std::int64_t>(kMostBatchBytes / (layout.token_bytes + 1), 1, most);
  std::size_t fixed = 0;
  std::size_t per_frame = 0;
  for (const Section& section : layout.sections) {
    fixed += section.lasting_bytes;
    per_frame += kStreamSlots * section.slot_bytes;
  }
  if (!options.memory_limit) return static_cast<int>(most);
  if (fixed + per_frame > *options.memory_limit) {
    fail<OutOfMemory>("the stream needs at least {} bytes, but the memory limit is {} bytes",
                      fixed + per_frame, *options.memory_limit);
  }
  while (fixed + most * per_frame > *options.memory_limit) --most;
  return static_cast<int>(most);
}

/// A batch that fills, one at work and one that leaves, besides a frame for each function's call.
std::int64_t ring_length(const Wiring& wiring, int batch) {
  std::int64_t length = kStreamSlots * batch;
  for (const Node& node : wiring.nodes) {
    const bool parallel = !node.on_gpu && node.spec->calls == Calls::parallel;
    length += parallel ? device::worker_threads() : 1;
  }
  return length;
}

/// One run. The caller's thread is the source's.
class LiveLine {
 public:
  LiveLine(const Wiring& wiring, const DeadlineOptions& options, device::Backend& backend)
      : wiring_(wiring),
        options_(options),
        backend_(backend),
        layout_(wiring, {}),
        most_frames_(most_frames(wiring, layout_, options)),
        ring_(wiring, layout_, backend, ring_length(wiring, most_frames_)),
        traffic_(options),
        failure_(options.stop, [this] {
          traffic_.stop();
          if (options_.wake_source) options_.wake_source();
        }) {}

  DeadlineReport run() {
    failure_.guard([&] { feed(); });
    threads_.clear();
    failure_.rethrow_if_happened();
    if (stages_.empty()) return {};
    announce_choice();
    DeadlineReport report = traffic_.report();
    report.start_up = start_up_;
    return report;
  }

 private:
  using Clock = Traffic::Clock;

  void feed() {
    const Node& node = wiring_.nodes.front();
    Block memory;
    std::byte* const lasting = memory.at_least(lasting_bytes(node));
    fill_lasting(node, lasting, nullptr);
    FrameCaller source(wiring_, node, layout_.shapes, lasting);
    for (std::int64_t number = 0;; ++number) {
      failure_.cancel_if_happened();
      const std::int64_t place = traffic_.next_place();
      ring_.number(place) = number;
      source.on(1, [&](int wire) { return ring_.address(wire, place); });
      if (!source.call(number, nullptr)) break;
      if (number == 0) start();
      traffic_.offer(options_.arrival ? std::optional(options_.arrival(number)) : std::nullopt);
      announce_choice();
    }
    traffic_.end_of_source();
  }

  void start() {
    const Clock::time_point began = Clock::now();
    make_stages();
    BatchPolicy policy = time_stages();
    if (options_.tune_seconds) {
      tune(policy.choice().frames);
      policy = time_stages();
    }
    ring_.shorten(ring_length(wiring_, policy.largest_size()));
    ring_.spread_first(ring_.length());
    for (const auto& stage : stages_) stage->reset();
    traffic_.open(std::move(policy), static_cast<int>(stages_.size()), ring_);
    for (int stage = 0; stage < std::ssize(stages_); ++stage) {
      threads_.emplace_back(
          [this, stage] { failure_.guard([&] { stages_[stage]->serve(traffic_, stage); }); });
    }
    start_up_ = Clock::now() - began;
    announce_choice();
  }

  void make_stages() {
    const StreamStage::Setting setting{wiring_, layout_, backend_, ring_, failure_, most_frames_};
    auto section = layout_.sections.begin();
    for (int index = 1; index < std::ssize(wiring_.nodes);) {
      if (wiring_.nodes[index].on_gpu) {
        stages_.push_back(make_gpu_stage(setting, *section));
        index = section++->end;
      } else {
        stages_.push_back(make_host_stage(setting, wiring_.nodes[index++]));
      }
    }
  }

  // The first rehearsal plans and compiles.
  double time_of(StreamStage& stage, int frames) const {
    constexpr int kRehearsals = 3;
    Milliseconds least = Milliseconds::max();
    for (int rehearsal = 0; rehearsal < kRehearsals; ++rehearsal) {
      failure_.cancel_if_happened();
      const Clock::time_point began = Clock::now();
      stage.rehearse(frames);
      least = std::min<Milliseconds>(least, Clock::now() - began);
    }
    return least.count();
  }

  BatchPolicy time_stages() {
    std::vector<StageCost> costs;
    costs.reserve(stages_.size());
    for (const auto& stage : stages_) costs.push_back({.width = stage->width()});
    const auto time_all = [&](int frames) -> std::optional<double> {
      ring_.spread_first(frames);
      double total = 0;
      try {
        for (std::size_t index = 0; index < stages_.size(); ++index) {
          StreamStage& stage = *stages_[index];
          if (stage.is_timed()) {
            total += costs[index].timed.emplace_back(time_of(stage, frames));
          } else if (frames == 1) {
            stage.rehearse(1);
          }
        }
      } catch (const OutOfMemory&) {
        if (frames == 1) throw;
        return std::nullopt;
      }
      return total;
    };
    std::vector<int> sizes = useful_sizes(most_frames_, options_.deadline.count(), time_all);
    return {options_, std::move(sizes), costs};
  }

  void tune(int frames) {
    const auto has_program = [](const Node& node) { return node.spec->program.has_value(); };
    const auto programs = static_cast<double>(std::ranges::count_if(wiring_.nodes, has_program));
    const TuneOptions share{*options_.tune_seconds / std::max(programs, 1.0),
                            [&](const Tuning&) { return !failure_.happened(); }};
    for (const auto& stage : stages_) {
      stage->rehearse(frames);
      stage->tune(share);
    }
  }

  void announce_choice() {
    if (!options_.on_choice) return;
    const BatchChoice choice = traffic_.choice();
    const std::tuple news(choice.frames, choice.meets_deadline, choice.keeps_up);
    if (std::exchange(announced_, news) != news) options_.on_choice(choice);
  }

  const Wiring& wiring_;
  const DeadlineOptions& options_;
  device::Backend& backend_;
  Layout layout_;
  int most_frames_;
  FrameRing ring_;
  Traffic traffic_;
  Failure failure_;
  std::vector<std::unique_ptr<StreamStage>> stages_;
  std::vector<std::jthread> threads_;
  Milliseconds start_up_{};
  std::tuple<int, bool, bool> announced_{};
};

}  // namespace
}  // namespace headrace::flow

namespace headrace {

DeadlineReport DeadlineStream::run(const Steps& steps, const DeadlineOptions& options) const {
  device::Backend& backend = *internals(device_);
  flow::Wiring wiring(steps, backend);
  flow::check_stream(wiring, options);
  const std::list<flow::StepSpec> twins = flow::declare_batches(wiring);
  return flow::LiveLine(wiring, options, backend).run();
}

}  // namespace headrace
