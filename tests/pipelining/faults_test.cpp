// A task graph that is wrong on purpose: the tests must notice, and the GPU must not hang.
#include "execute/executor.hpp"
#include "pipelining/rig.hpp"
#include "support/throws.hpp"

namespace pipelining {
namespace {

using hr::execute::TaskGraph;
using hr::kernels::TaskEdge;

const hr::Shape kTwoFrames(2, 16, 8);

/// Runs `three_stages` with a task graph that `tamper` has changed.
class TamperedRun {
 public:
  TamperedRun(const hr::Device& device, const plan::Part& part, const auto& tamper)
      : executor_(internals(three_stages()).finish(), internals(device), {}) {
    hr::execute::Call call(executor_.graph());
    call.bind_shapes({{"in", kTwoFrames}}, {});
    const auto prepared = std::make_shared<hr::execute::Prepared>(
        std::make_shared<hr::graph::Graph>(executor_.graph()), three_groups(device, part),
        call.sizes, executor_.backend()->machine(), false);
    tamper(prepared->parts[0]->tasks);
    executor_.adopt(prepared);
  }

  const Words& run() {
    executor_
        .run(nullptr, {{"in", hr::view(in_, kTwoFrames)}}, {{"out", hr::view(out_, kTwoFrames)}},
             {})
        ->wait();
    return out_;
  }

 private:
  Words in_ = counted(kTwoFrames);
  Words out_ = in_;
  hr::execute::Executor executor_;
};

/// The edge by which task `to` of one member needs task `from` of another.
TaskEdge& need_of(TaskGraph& tasks, int member, int to, int other, int from) {
  const hr::kernels::TaskNode& node = tasks.nodes[tasks.members[member].first_node + to];
  for (unsigned edge = node.first_need; edge < node.first_feed; ++edge) {
    if (tasks.edges[edge].node() == tasks.members[other].first_node + from)
      return tasks.edges[edge];
  }
  throw std::logic_error("no such edge");
}

TEST(MissingEdge, ChangesTheResult) {
  const Words expected = oracle_of(three_stages(), kTwoFrames);
  // Reads of a neighbour, of one across the border and of the round before; a write after a read.
  for (const auto [member, to, other, from] :
       {std::array{1, 1, 0, 2}, {2, 0, 1, 3}, {1, 1, 1, 2}, {1, 1, 2, 2}}) {
    const auto result = [&, edge = std::array{member, to, other, from}](std::uint64_t seed,
                                                                        bool drops) {
      const auto tamper = [&](TaskGraph& tasks) {
        // A wait for its own turn before is one that it has anyway.
        if (drops)
          need_of(tasks, edge[0], edge[1], edge[2], edge[3]) =
              need_of(tasks, edge[0], edge[1], edge[0], edge[1]);
      };
      return TamperedRun(hr::test::emulated_gpu({.seed = seed, .multiprocessors = kSms}),
                         {plan::Model::coarse, plan::Scheduler::ticket, 1}, tamper)
          .run();
    };
    std::uint64_t seed = 0;
    while (seed < 200 && result(seed, true) == expected) ++seed;
    EXPECT_LT(seed, 200U) << "member " << member << " does not need member " << other;
    EXPECT_EQ(result(seed, false), expected);
  }
}

class Stall : public PartTest {};
HEADRACE_ON_DEVICES(Stall, hr::test::DeviceKind::emulator, hr::test::DeviceKind::gpu);

TEST_P(Stall, NamesTheWaitingTaskAndLeavesTheDeviceUsable) {
  const auto wait_for_consumer = [](TaskGraph& tasks) {
    const auto consumer = static_cast<unsigned>(tasks.members[2].first_node + 2);
    need_of(tasks, 0, 2, 1, 2) = TaskEdge::to(consumer, 2, true);
    ++tasks.nodes[2].needs[1][1];
  };
  for (plan::Part part : hr::test::every_part(device())) {
    if (!on_card() && part.model != plan::Model::coarse) continue;
    part.frames = 1;
    part.timeout_ms = on_card() ? 20 : 4;
    TamperedRun stalling(device(), part, wait_for_consumer);
    for (int run = 0; run < 2; ++run) {
      EXPECT_ERROR(
          "the task of 'Stir' at (8, 0), in frame 0 and step 0, waits for the task of 'Stir#3' at "
          "(8, 0)",
          stalling.run());
    }
    part.timeout_ms = 2000;
    EXPECT_EQ(TamperedRun(device(), part, [](TaskGraph&) {}).run(),
              oracle_of(three_stages(), kTwoFrames));
  }
}

TEST(StallGpu, OfASlowTaskIsAnErrorAfterWhichTheProgramRuns) {
  HEADRACE_SKIP_WITHOUT_GPU();
  const hr::Device gpu = hr::Device::cuda();
  hr::Pipeline p;
  const Grid slow =
      p.stage(p.param("first", Stir{0}), hr::around(p.input<unsigned, 2>("in"), 1, hr::Edge::wrap));
  p.output("out", stir(p, stir(p, slow)));
  for (plan::Part part : hr::test::every_part(gpu)) {
    part.timeout_ms = 20;
    const hr::Program program =
        hr::compile(p, gpu, {.plan = hr::test::public_plan(three_groups(gpu, part))});
    EXPECT_ERROR("waits for the task of 'Stir'",
                 result_of(program, gpu, {64, 64}, {{"first", Stir{20000000}}}));
    EXPECT_EQ(result_of(program, gpu, {64, 64}), oracle_of(p, {64, 64}));
  }
}

}  // namespace
}  // namespace pipelining
