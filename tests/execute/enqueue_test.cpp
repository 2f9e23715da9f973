// Runs that nobody awaits: dropped, enqueued, or captured in a graph of the caller's.
#include <functional>
#include <thread>

#include "execute/heat.hpp"
#include "execute/stages/streaming.hpp"
#include "plan/plan.hpp"
#include "support/driver.hpp"
#include "support/measured.hpp"
#include "support/parts.hpp"

namespace headrace::test {
namespace {

class Unawaited : public HeatTest {
 protected:
  /// A plate's arrays on the device.
  struct Resident {
    Plate plate;
    Buffer<float> temp;
    Buffer<float> power;
    Buffer<float> result;

    Bindings inputs() const {
      return {{"temp", view(temp, plate.shape())}, {"power", view(power, plate.shape())}};
    }
    Bindings outputs() { return {{"result", view(result, plate.shape())}}; }
    Bindings in_place() { return {{"result", view(temp, plate.shape())}}; }
  };

  void SetUp() override {
    HeatTest::SetUp();
    if (IsSkipped()) return;
    queue_ = internals(device())->make_queue();
    queue_->use_own_stream();
  }

  Resident resident(const Plate& own = Plate()) const {
    return {own, upload(own.temp), upload(own.power), upload(own.result)};
  }
  Stream stream() const { return static_cast<Stream>(queue_->stream()); }
  void synchronise() const { queue_->record()->wait(); }
  /// Everything before this is done, and the arrays may be changed from the host.
  Floats once_done(const Buffer<float>& buffer) const {
    synchronise();
    return download(buffer);
  }

  /// With `heat_pipeline`'s arrays. It reads outside its window if "by" is beyond 1.
  Program shifting() const {
    Pipeline p;
    p.input<float, 2>("power");
    p.output("result", p.stage(p.param("by", sample::Shifted{0}),
                               around(p.input<float, 2>("temp"), 1, Edge::clamp)));
    return compile(p, device());
  }
  static Arguments by(int offset) { return {{"by", sample::Shifted{offset}}}; }

 private:
  std::unique_ptr<device::Queue> queue_;
};

class DroppedRuns : public Unawaited {};
HEADRACE_ON_EVERY_DEVICE(DroppedRuns);

TEST_P(DroppedRuns, FailALaterCallOnceAndSaySo) {
  const Program program = shifting();
  Resident own = resident();
  program.run_async(stream(), own.inputs(), own.outputs(), by(5));
  synchronise();
  EXPECT_ERROR(
      "an earlier run, whose `Run` was dropped, has failed: stage 'Shifted' reads input 'temp' at "
      "offset (0, 5)",
      program.run(own.inputs(), own.outputs()));
  program.run(own.inputs(), own.outputs());
  EXPECT_EQ(download(own.result), own.plate.temp);
}

TEST_P(DroppedRuns, LeaveNoMarkOnARunThatFollowsWhileTheyGoOn) {
  const Program program = shifting();
  Resident own = resident();
  std::optional wrong = program.run_async(stream(), own.inputs(), own.outputs(), by(5));
  // Where the run has ended already, the next call would rightly throw for it.
  if (GetParam() == DeviceKind::emulator) wrong.reset();
  EXPECT_NO_THROW(program.run_async(stream(), own.inputs(), own.outputs()).wait());
  wrong.reset();
  EXPECT_ERROR("was dropped", program.check());
  EXPECT_NO_THROW(program.check());
}

TEST_P(DroppedRuns, AreNotReportedAgainAfterAWait) {
  const Program program = shifting();
  Resident own = resident();
  std::vector<headrace::Run> runs;
  runs.reserve(70);
  for (int run = 0; run < 70; ++run)
    runs.push_back(program.run_async(stream(), own.inputs(), own.outputs(), by(run % 2 * run * 2)));
  for (int run = 0; run < 70; run += 2) {
    EXPECT_NO_THROW(runs[run].wait());
    EXPECT_ERROR("(0, " + std::to_string(2 * run + 2) + ")", runs[run + 1].wait());
  }
  runs.clear();
  EXPECT_NO_THROW(program.check());
}

TEST_P(DroppedRuns, ArePrintedIfNoCallFollows) {
  Resident own = resident();
  testing::internal::CaptureStderr();
  shifting().run_async(stream(), own.inputs(), own.outputs(), by(5));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "was dropped, has failed: stage 'Shifted'",
                      testing::internal::GetCapturedStderr());
}

class Enqueued : public Unawaited {
 protected:
  std::span<std::byte> scratch_for(const PreparedRun& run) {
    scratch_.emplace(device(), run.scratch_bytes() + 16);
    return {scratch_->data(), run.scratch_bytes()};
  }

 private:
  std::optional<Buffer<std::byte>> scratch_;
};
HEADRACE_ON_EVERY_DEVICE(Enqueued);

TEST_P(Enqueued, RunsCompileAndAllocateNothing) {
  Resident own = resident(Plate(16, 32));
  const PreparedRun run =
      heat().prepare({{"temp", own.plate.shape()}, {"power", own.plate.shape()}});
  EXPECT_EQ(run.scratch_bytes(), own.plate.temp.size() * sizeof(float));
  const auto scratch = scratch_for(run);
  const Statistics before = statistics();
  run.enqueue(stream(), scratch, own.inputs(), own.outputs(), {{"steps", 7}});
  const Statistics after = statistics();
  EXPECT_EQ(once_done(own.result), own.plate.after(7));
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.kernels_compiled + after.kernels_from_cache,
            before.kernels_compiled + before.kernels_from_cache);
}

TEST_P(Enqueued, RunsRefuseWhatWasNotPrepared) {
  const Program program = heat();
  Resident own = resident(Plate(16, 32));
  Resident other = resident(Plate(5, 9));
  const PreparedRun run = program.prepare(own.inputs(), own.outputs(), {{"steps", 4}});
  const auto scratch = scratch_for(run);
  const auto enqueue = [&](std::span<std::byte> room, int steps = 4) {
    run.enqueue(stream(), room, own.inputs(), own.outputs(), {{"steps", steps}});
  };
  EXPECT_ERROR("other shapes", run.enqueue(stream(), scratch, other.inputs(), other.outputs()));
  EXPECT_ERROR("a kernel that was not prepared", enqueue(scratch, 5));
  EXPECT_ERROR("a kernel that was not prepared", enqueue(scratch, 0));
  EXPECT_ERROR("bytes of scratch, but has 64", enqueue(scratch.first(64)));
  EXPECT_ERROR("no multiple of 16", enqueue({scratch.data() + 4, scratch.size()}));
  EXPECT_ERROR("overlaps input 'power'",
               enqueue(std::as_writable_bytes(std::span(own.power.data(), own.power.size()))));
  if (GetParam() != DeviceKind::cpu) {
    EXPECT_ERROR("input 'temp' is in host memory",
                 run.enqueue(stream(), scratch, own.plate.inputs(), own.outputs()));
  }
  EXPECT_EQ(once_done(own.result), own.plate.result);

  const PreparedRun in_place = program.prepare(own.inputs(), own.in_place());
  in_place.enqueue(stream(), scratch_for(in_place), own.inputs(), own.in_place());
  EXPECT_EQ(once_done(own.temp), own.plate.after(3));
}

TEST_P(Enqueued, RunsReportToTheProgram) {
  const Program program = shifting();
  Resident own = resident();
  const PreparedRun run = program.prepare(own.inputs(), own.outputs());
  run.enqueue(stream(), {}, own.inputs(), own.outputs(), by(-3));
  synchronise();
  EXPECT_ERROR("enqueued or replayed in a CUDA graph, has failed: stage", program.check());
  run.enqueue(stream(), {}, own.inputs(), own.outputs());
  EXPECT_EQ(once_done(own.result), own.plate.temp);
  EXPECT_NO_THROW(program.check());
}

class Captured : public Enqueued {
 protected:
  using Graph = std::function<void()>;

  void SetUp() override {
    Enqueued::SetUp();
    if (IsSkipped() || GetParam() != DeviceKind::gpu) return;
    void* context = nullptr;
    ASSERT_EQ(call_driver("cuDevicePrimaryCtxRetain", &context, 0), 0);
    ASSERT_EQ(call_driver("cuCtxSetCurrent", context), 0);
  }

  /// Only the executable graph is kept, as in PyTorch.
  Graph captured(const std::function<void()>& calls) const {
    if (GetParam() == DeviceKind::emulator) return capture(stream(), calls);
    constexpr int kGlobalMode = 0;
    void* graph = nullptr;
    void* executable = nullptr;
    EXPECT_EQ(call_driver("cuStreamBeginCapture_v2", stream(), kGlobalMode), 0);
    EXPECT_NO_THROW(calls());
    EXPECT_EQ(call_driver("cuStreamEndCapture", stream(), &graph), 0);
    EXPECT_EQ(call_driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
    EXPECT_EQ(call_driver("cuGraphDestroy", graph), 0);
    const std::shared_ptr<void> owner(executable,
                                      [](void* own) { call_driver("cuGraphExecDestroy", own); });
    return
        [owner, own = stream()] { EXPECT_EQ(call_driver("cuGraphLaunch", owner.get(), own), 0); };
  }

  /// The caller's own work.
  void copy_in_stream(Buffer<float>& to, const Buffer<float>& from) const {
    if (GetParam() == DeviceKind::emulator)
      return enqueue(stream(), [&] { std::copy_n(from.data(), from.size(), to.data()); });
    EXPECT_EQ(
        call_driver("cuMemcpyAsync", to.data(), from.data(), from.size() * sizeof(float), stream()),
        0);
  }
};
HEADRACE_ON_DEVICES(Captured, DeviceKind::emulator, DeviceKind::gpu);

TEST_P(Captured, RunsTakeTheirPlaceInTheGraphAndOutliveTheProgram) {
  std::optional program = heat();
  Resident own = resident();
  Resident large = resident(Plate(40, 50, 3));
  Buffer<float> state = upload(own.plate.temp);
  program->run(own.inputs(), own.outputs());
  own.result.copy_from(own.plate.result);
  const Graph advance = captured([&] {
    copy_in_stream(own.temp, state);
    program->run_async(stream(), own.inputs(), own.outputs(), {{"steps", 5}});
    copy_in_stream(state, own.result);
  });
  EXPECT_EQ(once_done(own.result), own.plate.result);
  advance();
  EXPECT_EQ(once_done(state), own.plate.after(5));

  program->run(large.inputs(), large.outputs());
  EXPECT_EQ(download(large.result), large.plate.after(3));
  const Graph other = captured([&] {
    program->run_async(stream(), large.inputs(), large.outputs(), {{"steps", 6}});
  });
  program.reset();
  advance();
  other();
  advance();
  EXPECT_EQ(once_done(state), own.plate.after(15));
  EXPECT_EQ(download(large.result), large.plate.after(6));
}

TEST_P(Captured, RunsMayBeColdLongOrInPlaceAndShareTheirScratch) {
  const Program program = compile(heat_pipeline(), device(), planned(kDirect));
  Resident own = resident(Plate(3, 5));
  const Graph graph = captured([&] {
    program.run_async(stream(), own.inputs(), own.in_place(), {{"steps", 301}});
    const Statistics before = statistics();
    program.run_async(stream(), own.inputs(), own.in_place(), {{"steps", 2}});
    EXPECT_EQ(statistics().allocations, before.allocations);
  });
  graph();
  EXPECT_EQ(once_done(own.temp), own.plate.after(303));
}

TEST_P(Captured, RunsKeepTheOrderOfBranches) {
  Pipeline p;
  const auto temp = p.input<float, 2>("temp");
  const auto power = p.input<float, 2>("power");
  p.output("result", diffuse(p, diffuse(p, temp, power), diffuse(p, power, temp)));
  std::string groups;
  for (const std::string name : {"Diffuse", "Diffuse#2", "Diffuse#3"})
    groups += (groups.empty() ? "" : ",") + (R"({"stages": [")" + name + "\"], " + kDirect + "}");
  const Program program = compile(p, device(), {.plan = plan_of(device(), groups), .exact = true});
  Resident own = resident(Plate(40, 50, 3));
  Resident plain = resident(own.plate);
  const Graph graph = captured([&] {
    program.run_async(stream(), own.inputs(), own.outputs());
    copy_in_stream(own.temp, own.result);
    program.run_async(stream(), own.inputs(), own.outputs());
  });
  graph();
  program.run(plain.inputs(), plain.in_place());
  program.run(plain.inputs(), plain.outputs());
  EXPECT_EQ(once_done(own.result), download(plain.result));
}

TEST_P(Captured, PartsAndEnqueuedRunsAreReplayed) {
  plan::Plan in_part = internals(*planned().plan);
  in_part.parts.emplace_back();
  in_part.groups[0].membership.part = 1;
  const Program program =
      compile(heat_pipeline(), device(), {.plan = public_plan(in_part), .exact = true});
  Resident own = resident();
  const PreparedRun run = heat().prepare(own.inputs(), own.in_place());
  const auto scratch = scratch_for(run);
  const Graph graph = captured([&] {
    run.enqueue(stream(), scratch, own.inputs(), own.in_place());
    program.run_async(stream(), own.inputs(), own.outputs(), {{"steps", 4}});
  });
  graph();
  graph();
  EXPECT_EQ(once_done(own.result), own.plate.after(10));
}

TEST_P(Captured, ScratchIsFreedWithItsGraph) {
  const EmulatorOptions options;
  const Device measured =
      Device(std::make_shared<MeasuredBackend>(internals(device()), options.monitor));
  const Program program = compile(heat_pipeline(), measured, planned());
  Resident own = resident();
  // A later capture frees what an earlier graph has left.
  for (int round = 0; round < 3; ++round) {
    {
      const Graph graph =
          captured([&] { program.run_async(stream(), own.inputs(), own.outputs()); });
      graph();
      EXPECT_EQ(once_done(own.result), own.plate.after(3));
      EXPECT_GT(options.monitor->device.live, 0);
    }
    for (int wait = 0; wait < 1000 && options.monitor->device.live > 0; ++wait)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(options.monitor->device.live, 0);
  }
}

TEST_P(Captured, AnotherProgramMayEndMeanwhile) {
  Resident own = resident();
  const Program program = heat();
  std::optional other = heat();
  other->run(own.inputs(), own.outputs(), {{"steps", 9}});
  captured([&] {
    other.reset();
    program.run_async(stream(), own.inputs(), own.outputs());
  })();
  EXPECT_EQ(once_done(own.result), own.plate.after(3));
}

TEST_P(Captured, AReplaysErrorSurvivesLaterReplaysAndIsNoOtherRuns) {
  Pipeline p;
  p.output("items", p.emit<float>(2, sample::KeepAbove{0}, at(p.input<float, 1>("values"))).items);
  const Program program = compile(p, device());
  const Buffer<float> many = upload({1, 2, 3});
  const Buffer<float> few = upload({0, 5, 0});
  Buffer<float> values = upload({0, 0, 0});
  Buffer<float> items = upload({0, 0});
  const Bindings outputs{{"items", view(items, {2})}};
  const Graph graph = captured([&] {
    program.run_async(stream(), {{"values", view(values, {3})}}, outputs);
  });
  const auto sound = program.run_async(stream(), {{"values", view(few, {3})}}, outputs);
  for (const Buffer<float>* source : {&many, &few}) {
    copy_in_stream(values, *source);
    graph();
  }
  EXPECT_EQ(once_done(items), Floats({5, 0}));
  EXPECT_NO_THROW(sound.wait());
  EXPECT_ERROR("replayed in a CUDA graph, has failed: stage 'Emit' emits 3 items",
               program.run(Bindings{{"values", view(few, {3})}}, outputs));
  graph();
  synchronise();
  EXPECT_NO_THROW(program.check());
}

TEST_P(Captured, WhatCannotBeIsRefusedAndTheCaptureGoesOn) {
  Pipeline p;
  const auto counted =
      p.iterate(until([&](auto x) { return p.stage(sample::AtLeast{3}, at(x)); }, 1, 9),
                p.input<int, 0>("x"), [&](auto x) { return p.stage(sample::Increment{}, at(x)); });
  p.output("y", counted.first);
  const Program looping = compile(p, device());
  const auto with = [&](Options options) {
    options.plan = planned().plan;
    return compile(heat_pipeline(), device(), options);
  };
  const Program program = heat();
  const Program checked = with({.checked = true});
  const Program traced = with({.trace = Trace()});
  const Program limited = with({.memory_limit = 256});
  Buffer<int> number(device(), 1);
  Resident own = resident();
  captured([&] {
    const auto run = [&](const Program& which) {
      return which.run_async(stream(), own.inputs(), own.outputs());
    };
    EXPECT_ERROR("cannot be captured in a CUDA graph: output 'result' is in host memory",
                 program.run_async(stream(), own.inputs(), own.plate.outputs()));
    EXPECT_ERROR("`until`",
                 looping.run_async(stream(), {{"x", view(number, {})}}, {{"y", view(number, {})}}));
    EXPECT_ERROR("checked mode", run(checked));
    EXPECT_ERROR("a trace", run(traced));
    EXPECT_ERROR("the memory limit is 256 bytes", run(limited));
    EXPECT_ERROR("has no end to wait for", run(program).wait());
  })();
  EXPECT_EQ(once_done(own.result), own.plate.after(3));
}

class CapturedOnCard : public Captured {};
HEADRACE_ON_DEVICES(CapturedOnCard, DeviceKind::gpu);

TEST_P(CapturedOnCard, ArraysMayBeTheGraphsOwn) {
  const Program program = heat();
  Resident own = resident();
  const Graph graph = captured([&] {
    float* middle = nullptr;
    ASSERT_EQ(call_driver("cuMemAllocAsync", &middle, own.temp.size() * sizeof(float), stream()),
              0);
    const View between = view(middle, own.plate.shape());
    program.run_async(stream(), own.inputs(), {{"result", between}});
    program.run_async(stream(), {{"temp", between}, own.inputs()[1]}, own.outputs());
    ASSERT_EQ(call_driver("cuMemFreeAsync", middle, stream()), 0);
  });
  graph();
  EXPECT_EQ(once_done(own.result), own.plate.after(6));
}

TEST_P(CapturedOnCard, TheCpuAndTheDefaultStreamAreRefused) {
  const Program program = heat();
  const Program on_cpu = compile(heat_pipeline(), Device::cpu());
  Resident own = resident();
  void* blocking = nullptr;
  void* graph = nullptr;
  ASSERT_EQ(call_driver("cuStreamCreate", &blocking, 0U), 0);
  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", blocking, 0), 0);
  EXPECT_ERROR("give that stream to run_async", program.run(own.inputs(), own.outputs()));
  EXPECT_ERROR("its program is for the CPU",
               on_cpu.run_async(static_cast<Stream>(blocking), plate.inputs(), plate.outputs()));
  EXPECT_EQ(call_driver("cuStreamEndCapture", blocking, &graph), 0);
  EXPECT_EQ(call_driver("cuGraphDestroy", graph), 0);
  EXPECT_EQ(call_driver("cuStreamDestroy_v2", blocking), 0);
}

}  // namespace
}  // namespace headrace::test
