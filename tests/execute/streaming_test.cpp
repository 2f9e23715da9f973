// Runs in chunks. tests/property/chunks_test.cpp has the random ones.
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <numeric>

#include "device/parallel.hpp"
#include "execute/heat.hpp"
#include "execute/stages/streaming.hpp"
#include "execute/transfer_strategy.hpp"
#include "graph/builder.hpp"
#include "support/limits.hpp"
#include "support/measured.hpp"
#include "support/parts.hpp"
#include "support/spans.hpp"

namespace headrace::test {
namespace {

class Streaming : public HeatTest {
 protected:
  Device watched() const { return measured_device(GetParam(), {.monitor = monitor}); }
  Program heat_within(std::size_t limit, const Device& own) const {
    Options options = planned();
    options.memory_limit = limit;
    return compile(heat_pipeline(), own, options);
  }

  std::shared_ptr<Monitor> monitor = std::make_shared<Monitor>();
};
HEADRACE_ON_EVERY_DEVICE(Streaming);

TEST_P(Streaming, TakesALongLoopInRoundsAlsoInPlace) {
  constexpr int kSteps = 23;
  constexpr std::size_t kLimit = 12000;  // less than one of the arrays
  Plate tall(150, 24);
  const Floats expected = tall.after(kSteps);
  const Program program = heat_within(kLimit, watched());
  program.run(tall.inputs(), tall.outputs(), {{"steps", kSteps}});
  EXPECT_EQ(tall.result, expected);
  program.run(tall.inputs(), {{"result", view(tall.temp, tall.shape())}}, {{"steps", kSteps}});
  EXPECT_EQ(tall.temp, expected);
  EXPECT_LE(monitor->device.peak, std::int64_t{kLimit});
  EXPECT_EQ(monitor->pageable_copies, 0);
}

TEST_P(Streaming, ReadsAndWritesMappedFiles) {
  const Plate tall(150, 24);
  const std::size_t bytes = tall.temp.size() * sizeof(float);
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::tmpfile());
  const int descriptor = fileno(file.get());
  ASSERT_EQ(pwrite(descriptor, tall.temp.data(), bytes, 0), bytes);
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  const View state = view(static_cast<float*>(mapped), tall.shape());
  heat_within(12000, device()).run({{"temp", state}, tall.inputs()[1]}, {{"result", state}});
  munmap(mapped, bytes);
  Floats stored(tall.temp.size());
  ASSERT_EQ(pread(descriptor, stored.data(), bytes, 0), bytes);
  EXPECT_EQ(stored, tall.after(3));
}

TEST_P(Streaming, KeepsAPlanWithPartsRight) {
  const Device own = make_device(GetParam(), {.multiprocessors = 4});
  Options options = planned();
  options.plan =
      public_plan(plan::pipelined(internals(heat_pipeline()).finish(), internals(*options.plan),
                                  internals(own)->machine(), {}));
  constexpr int kFrames = 5;
  Floats temp;
  Floats expected;
  const Plate first(150, 24);
  for (int frame = 0; frame < kFrames; ++frame) {
    Plate next(150, 24, frame);
    next.power = first.power;
    std::ranges::copy(next.temp, std::back_inserter(temp));
    std::ranges::copy(next.after(3), std::back_inserter(expected));
  }
  // Chunks of a frame are launched kernel by kernel. Whole frames keep the part.
  for (const auto& [limit, keeps_part] :
       {std::pair{12000, false}, {GetParam() == DeviceKind::cpu ? 30000 : 190000, true}}) {
    const Trace trace;
    options.memory_limit = limit;
    options.trace = trace;
    Floats result(temp.size());
    compile(heat_pipeline(), own, options)
        .run({{"temp", view(temp, {kFrames, 150, 24})}, first.inputs()[1]},
             {{"result", view(result, {kFrames, 150, 24})}});
    EXPECT_EQ(result, expected);
    EXPECT_EQ(task_spans(trace).empty(), !keeps_part);
  }
}

// A pass of all three computes one wide element. No pass of fewer stages fits in as little.
TEST_P(Streaming, NamesTheSmallestLimitWhereOnlyOnePassFits) {
  Pipeline p;
  const auto wide = p.stage(sample::Widen{}, at(p.input<int, 1>("x")));
  const auto narrow = p.stage(sample::First{}, at(wide));
  p.output("y", p.stage(sample::Increment{}, at(narrow).map(pick(7))));
  plan::Plan apart{.target = internals(device())->machine().target};
  for (const char* name : {"Widen", "First", "Increment"})
    apart.groups.push_back({{name}, {.tile = {8}}, {}});
  std::vector<int> x(500);
  std::iota(x.begin(), x.end(), 100);
  int found = 0;
  const auto run = [&](std::size_t limit) {
    compile(p, device(), {.plan = public_plan(apart), .memory_limit = limit})
        .run({{"x", view(x, {500})}}, {{"y", view(&found, {})}});
  };
  const std::size_t least = smallest_limit(run);
  EXPECT_LE(least, 1024 + 3 * 256);  // that element, and three blocks of one int
  EXPECT_TRUE(throws<OutOfMemory>("at once (1024 bytes)", [&] { run(least - 1); }));
  run(least);
  EXPECT_EQ(found, 108);
}

class StreamingToACard : public Streaming {};
HEADRACE_ON_DEVICES(StreamingToACard, DeviceKind::emulator, DeviceKind::gpu);

TEST_P(StreamingToACard, SplitsIntoPassesAtAHistogram) {
  constexpr int kBins = 50;
  const Shape shape{770, 515};
  std::vector<int> image(shape.elements());
  std::vector<std::int64_t> counts(kBins);
  for (std::size_t i = 0; i < image.size(); ++i)
    ++counts[image[i] = static_cast<int>(i * i / 7 % kBins)];
  Pipeline p;
  const auto x = p.input<int, 2>("x");
  p.output("y", p.stage(sample::Look{}, at(x), whole(p.histogram(x, kBins))));
  std::vector<int> found(image.size());
  const std::size_t limit = image.size() * sizeof(int) * 3 / 4;
  compile(p, watched(), {.memory_limit = limit})
      .run({{"x", view(image, shape)}}, {{"y", view(found, shape)}});
  for (std::size_t i = 0; i < image.size(); ++i) ASSERT_EQ(found[i], counts[image[i]]) << i;
  EXPECT_LE(monitor->device.peak, static_cast<std::int64_t>(limit));
}

TEST_P(StreamingToACard, RunsAnUntilToItsFlagOrItsMaximumOrNotAtAll) {
  constexpr int kLength = 8000;
  std::vector<int> start(kLength);
  std::iota(start.begin(), start.end(), 1 - kLength);
  Pipeline p;
  const auto reached = [&](auto x) {
    return p.stage(sample::AtLeast{5}, at(p.reduce(Max<int>{}, x)));
  };
  const auto [y, taken] = p.iterate(until(reached, 2, p.param("most", 0)), p.input<int, 1>("x"),
                                    [&](auto x) { return p.stage(sample::Increment{}, at(x)); });
  p.output("y", y);
  p.output("taken", taken);
  const Program program = compile(p, device(), {.memory_limit = kLength * sizeof(int) * 3 / 4});
  for (const auto& [most, steps] : {std::pair{100, 6}, {3, 3}, {0, 0}}) {
    std::vector<int> expected(kLength);
    std::iota(expected.begin(), expected.end(), start[0] + steps);
    std::vector<int> found(kLength);
    std::int64_t count = -1;
    program.run({{"x", view(start, {kLength})}},
                {{"y", view(found, {kLength})}, {"taken", view(&count, {})}}, {{"most", most}});
    EXPECT_EQ(count, steps);
    EXPECT_EQ(found, expected);
  }
}

TEST_P(StreamingToACard, CutsLongLinesAtTheirSegmentsSoNoBitChanges) {
  Floats line(40000);
  for (std::size_t i = 0; i < line.size(); ++i) line[i] = std::sin(static_cast<float>(i));
  Pipeline p;
  const auto x = p.input<float, 1>("x");
  p.output("sum", p.reduce(Sum<float>{}, x));
  p.output("running", p.scan(Sum<float>{}, x, axes<0>));
  const auto results = [&](std::optional<std::size_t> limit) {
    Floats all(line.size() + 1);
    compile(p, device(), {.memory_limit = limit})
        .run({{"x", view(line, {40000})}},
             {{"running", view(all.data(), {40000})}, {"sum", view(&all.back(), {})}});
    return all;
  };
  const std::size_t least = smallest_limit(results);
  EXPECT_LT(least, line.size() * sizeof(float) / 2);
  const Floats whole = results(std::nullopt);
  EXPECT_NEAR(whole.back(), std::accumulate(line.begin(), line.end(), 0.0), 1e-2);
  EXPECT_EQ(results(least), whole);
}

TEST_P(StreamingToACard, RefusesAWholeReadWithTheLimitThatWouldDo) {
  std::vector<std::int64_t> table(4096);
  std::iota(table.begin(), table.end(), 5);
  const std::vector<int> indices(4096, 3);
  std::vector<int> found(4096);
  Pipeline p;
  p.output("y", p.stage(sample::Look{}, at(p.input<int, 2>("x")),
                        whole(p.input<std::int64_t, 1>("table"))));
  const auto run = [&](std::size_t limit) {
    compile(p, device(), {.memory_limit = limit})
        .run({{"x", view(indices, {16, 256})}, {"table", view(table, {4096})}},
             {{"y", view(found, {16, 256})}});
  };
  // The table, and the shortest part of a row, in and out.
  constexpr std::size_t kLeast = 32768 + 2 * 256;
  for (const char* part : {"at least 33280 bytes", "the memory limit is 33279 bytes",
                           "stage 'Look'", "all of input 'table'"}) {
    EXPECT_TRUE(throws<OutOfMemory>(part, [&] { run(kLeast - 1); }));
  }
  EXPECT_EQ(found, std::vector(4096, 0));
  run(kLeast);
  EXPECT_EQ(found, std::vector(4096, 8));
}

class WatchedStreaming : public Streaming {};
HEADRACE_ON_DEVICES(WatchedStreaming, DeviceKind::emulator);

TEST_P(WatchedStreaming, SendsEachRowOnceAndAllocatesNothingOnceWarm) {
  Plate tall(150, 24);
  const Program program = heat_within(12000, watched());
  program.run(tall.inputs(), tall.outputs(), {{"steps", 2}});
  const auto bytes = static_cast<std::int64_t>(tall.temp.size() * sizeof(float));
  EXPECT_EQ(monitor->uploaded_bytes, 2 * bytes);
  EXPECT_EQ(monitor->downloaded_bytes, bytes);
  const std::int64_t warm = statistics().allocations;
  program.run(tall.inputs(), tall.outputs(), {{"steps", 2}});
  EXPECT_EQ(statistics().allocations, warm);
}

TEST_P(WatchedStreaming, FitsASmallDeviceUnasked) {
  Plate tall(150, 24);
  compile(heat_pipeline(), emulated_gpu({.capacity_bytes = 10000}), planned())
      .run(tall.inputs(), tall.outputs());
  EXPECT_EQ(tall.result, tall.after(3));
  const Program program =
      compile(heat_pipeline(), emulated_gpu({.capacity_bytes = 500}), planned());
  EXPECT_TRUE(
      throws<OutOfMemory>("it has room for", [&] { program.run(tall.inputs(), tall.outputs()); }));
}

TEST_P(WatchedStreaming, GivesAnErrorWhereverAnAllocationOrACopyFails) {
  const Floats expected = Plate(16, 12).after(3);
  for (const Fault fault : {Fault::allocation, Fault::refused_copy, Fault::broken_copy}) {
    int failures = 0;
    for (bool failed = true; failed; failures += failed ? 1 : 0) {
      Plate small(16, 12);
      const Program program = heat_within(2000, watched());
      monitor->inject(fault, failures);
      const auto threw = throws("injected", [&] { program.run(small.inputs(), small.outputs()); });
      failed = monitor->disarm();
      ASSERT_EQ(static_cast<bool>(threw), failed) << threw.message();
      if (failed && fault == Fault::allocation) {
        EXPECT_EQ(small.result, Plate(16, 12).result);
      }
      if (failed && fault != Fault::broken_copy) program.run(small.inputs(), small.outputs());
      EXPECT_TRUE(small.result == expected || (failed && fault == Fault::broken_copy));
    }
    EXPECT_GE(failures, fault == Fault::allocation ? 2 : 6);
    EXPECT_EQ(monitor->device.live + monitor->pinned.live, 0);
  }
}

TEST_P(WatchedStreaming, TracesThreeLanesThatOverlapIfTheLimitAllows) {
  const Shape frames{8, 16, 16};
  const auto pinned = [&] {
    Buffer<float> buffer(device(), frames.elements(), Memory::pinned);
    buffer.copy_from(Plate(8 * 16, 16).temp);
    return buffer;
  };
  const Buffer<float> input = pinned();
  Buffer<float> result = pinned();
  const auto lanes_at_once = [&](std::size_t limit) {
    Options options = planned();
    options.memory_limit = limit;
    options.trace.emplace();
    compile(heat_pipeline(), device(), options)
        .run({{"temp", view(input, frames)}, {"power", view(input, frames)}},
             {{"result", view(result, frames)}});
    const std::vector<device::Span> spans = spans_in(*options.trace, "Lanes");
    EXPECT_EQ(spans.size(), 3U * 8);
    for (const device::Span& span : spans)
      EXPECT_EQ(number_of(span, "bytes"), span.name == "upload"     ? 2048
                                          : span.name == "download" ? 1024
                                                                    : -1);
    return most_at_once(spans);
  };
  // A slot holds a frame of three arrays, and the loop has a spare.
  EXPECT_EQ(lanes_at_once(1024 + 3 * 3072), 3);
  EXPECT_EQ(lanes_at_once(1024 + 3072), 1);
}

// Arrays large enough to be cut unasked would take the emulator too long, so nothing runs.
TEST_P(WatchedStreaming, ChoosesToOverlapLargeArraysOnly) {
  const auto graph = std::make_shared<const graph::Graph>(internals(heat_pipeline()).finish());
  device::Backend& backend = *internals(device());
  transfer::Engine engine(backend, {});
  const auto count_chunks = [&](const Shape& shape) {
    std::array<float, 3> addresses{};
    execute::Call call(*graph);
    call.bind_shapes({{"temp", shape}, {"power", shape}}, {{"steps", 20}});
    std::vector<execute::Bound> bound;
    for (const graph::Port& port : {graph->inputs[0], graph->inputs[1], graph->outputs[0]}) {
      const graph::Extents& extents = call.sizes.extents[port.field];
      bound.push_back(
          {port.field,
           transfer::packed_array(reinterpret_cast<std::byte*>(&addresses[bound.size()]), 4,
                                  call.sizes.frames, extents, extents[graph::kX]),
           bound.size() == 2, true, true});
    }
    const auto prepared = std::make_shared<const execute::Prepared>(
        graph, internals(*planned().plan), call.sizes, backend.machine(), true);
    execute::TransferStrategy strategy;
    strategy.choose({*graph, prepared, call.sizes, bound, backend, engine, std::nullopt});
    return strategy.out_of_core() != nullptr
               ? strategy.out_of_core()->loops[0].rounds[0].fit.chunks()
               : call.sizes.frames / strategy.frames().frames;
  };
  EXPECT_EQ(count_chunks({300, 300}), 1);
  EXPECT_EQ(count_chunks({8, 100, 100}), 1);
  EXPECT_EQ(count_chunks({8, 2000, 1000}), 8);
  EXPECT_EQ(count_chunks({600, 200, 100}), 8);
  EXPECT_GE(count_chunks({8000, 4000}), 4);
}

TEST_P(WatchedStreaming, ShortensMarchesUntilAChunkFillsTheCard) {
  const graph::Graph graph = internals(heat_pipeline()).finish();
  const plan::Machine& machine = internals(device())->machine();
  const Options options = planned(R"("kind": "march", "width": 4, "steps": 4, "depth": 1000)");
  const plan::Schedule schedule = make_schedule(graph, internals(*options.plan), machine);
  execute::Call call(graph);
  call.bind_shapes({{"temp", {64000, 8000}}, {"power", {64000, 8000}}}, {});
  const std::vector<transfer::Array> arrays(graph.fields.size());
  const auto blocks = [&](std::int64_t rows) {
    execute::GroupLaunch launch;
    launch.place(graph, schedule.groups[schedule.loops[0].stride_group], call.sizes, {arrays},
                 {graph::whole_box({1, 1, rows, 8000}), {0, 1}});
    const std::int64_t planned_blocks = launch.blocks(machine);
    launch.fill_machine(machine);
    return std::pair(planned_blocks, launch.blocks(machine));
  };
  EXPECT_EQ(blocks(64000).first, blocks(64000).second);
  EXPECT_LT(blocks(1000).first, machine.cores);
  EXPECT_GT(blocks(1000).second, machine.cores);
}

class LargeStreams : public Streaming {};
HEADRACE_ON_DEVICES(LargeStreams, DeviceKind::gpu);

TEST_P(LargeStreams, OverlapUnaskedFromEitherKindOfMemory) {
  const Plate large(4001, 3001);
  const Program program = heat();
  Buffer<float> on_card(device(), large.temp.size());
  Buffer<float> pinned_temp(device(), large.temp.size(), Memory::pinned);
  Buffer<float> pinned_result(device(), large.temp.size(), Memory::pinned);
  pinned_temp.copy_from(large.temp);
  const Buffer<float> temp = upload(large.temp);
  const Buffer<float> power = upload(large.power);
  // The second shape is a batch, and the third has gaps between its rows.
  for (const auto& [shape, strides] : {std::pair<Shape, Shape>{{4001, 3001}, {12004, 4}},
                                       {{13, 307, 3001}, {307 * 12004, 12004, 4}},
                                       {{4001, 2900}, {12004, 4}}}) {
    const auto run = [&, extents = shape, steps = strides](const float* from, const float* watts,
                                                           float* to) {
      program.run({{"temp", view(from, extents, steps)}, {"power", view(watts, extents, steps)}},
                  {{"result", view(to, extents, steps)}}, {{"steps", 9}});
    };
    Floats result = large.result;
    on_card.copy_from(result);
    pinned_result.copy_from(result);
    run(temp.data(), power.data(), on_card.data());
    run(large.temp.data(), large.power.data(), result.data());
    run(pinned_temp.data(), power.data(), pinned_result.data());
    const Floats expected = download(on_card);
    EXPECT_TRUE(result == expected);
    EXPECT_TRUE(download(pinned_result) == expected);
  }
}

// The blocks' spans are by the card's own clock.
TEST_P(LargeStreams, RunKernelsWhileBothDirectionsCopy) {
  Plate large(4000, 4000);
  Options options = planned(R"("kind": "tile", "tile": [8, 64], "steps": 2)");
  options.trace.emplace();
  const Shape frames{8, 500, 4000};
  compile(heat_pipeline(), device(), options)
      .run({{"temp", view(large.temp, frames)}, {"power", view(large.power, frames)}},
           {{"result", view(large.result, frames)}}, {{"steps", 20}});
  std::vector<device::Span> spans = spans_in(*options.trace, "Lanes");
  EXPECT_EQ(most_at_once(spans), 3);
  std::erase_if(spans, [](const device::Span& span) { return span.name == "compute"; });
  const auto is_beside_both = [&](const device::Span& block) {
    return std::ranges::count_if(spans, [&](const device::Span& copy) {
             return copy.begin < block.begin && block.end < copy.end;
           }) == 2;
  };
  EXPECT_TRUE(std::ranges::any_of(spans_in(*options.trace, "SM 0"), is_beside_both));
}

// The rows repeat, so three periods of them tell every row of the result.
TEST_P(LargeStreams, TakeSixteenGigabytesThroughOne) {
  constexpr int kPeriod = 13;
  constexpr int kColumns = 16384;
  constexpr std::int64_t kPeriods = 20165;
  constexpr std::int64_t kPeriodSize = std::int64_t{kPeriod} * kColumns;
  constexpr std::size_t kLimit = 1'000'000'000;
  if (host_memory_bytes() < std::size_t{24} << 30) GTEST_SKIP() << "needs 24 GiB of host memory";
  Plate model(3 * kPeriod, kColumns, 1);
  for (std::size_t i = 0; i < model.temp.size(); ++i) {
    model.temp[i] = model.temp[i % kPeriodSize];
    model.power[i] = model.power[i % kColumns];
  }
  const Floats expected = model.after(5);
  Buffer<float> state(Device::cpu(), kPeriods * kPeriodSize);
  const auto for_each_period = [&](const auto& visit) {
    device::parallel_ranges(kPeriods, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) visit(begin, state.data() + begin * kPeriodSize);
    });
  };
  for_each_period(
      [&](std::int64_t, float* rows) { std::copy_n(model.temp.data(), kPeriodSize, rows); });

  const Shape shape{kPeriods * kPeriod, kColumns};
  const Program program = heat_within(kLimit, watched());
  program.run({{"temp", view(state, shape)}, {"power", view(model.power.data(), shape, {0, 4})}},
              {{"result", view(state, shape)}}, {{"steps", 5}});
  RecordProperty("peak_bytes", std::to_string(monitor->device.peak));
  EXPECT_LE(monitor->device.peak, std::int64_t{kLimit});
  std::atomic<int> wrong = 0;
  for_each_period([&](std::int64_t period, const float* rows) {
    const std::int64_t like = period == 0 ? 0 : period + 1 == kPeriods ? 2 : 1;
    const auto* wanted = reinterpret_cast<const std::byte*>(&expected[like * kPeriodSize]);
    const auto* found = reinterpret_cast<const std::byte*>(rows);
    wrong += std::memcmp(found, wanted, kPeriodSize * sizeof(float)) == 0 ? 0 : 1;
  });
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace headrace::test
