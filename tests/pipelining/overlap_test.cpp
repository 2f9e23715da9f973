// What traces show: stages at the same time, on the SMs that their model gives them.
#include <algorithm>
#include <map>

#include "pipelining/rig.hpp"
#include "support/spans.hpp"

namespace pipelining {
namespace {

using hr::device::Span;

/// Whether a task of one runs at the same time as a task of the other.
bool run_at_once(std::vector<Span> spans, const std::string& one, const std::string& other) {
  std::ranges::sort(spans, {}, &Span::begin);
  std::map<std::string, std::int64_t> busy_until;
  for (const Span& span : spans) {
    if ((span.name == one && span.begin < busy_until[other]) ||
        (span.name == other && span.begin < busy_until[one]))
      return true;
    busy_until[span.name] = std::max(busy_until[span.name], span.end);
  }
  return false;
}

std::size_t most_stages_on(const std::vector<Span>& spans, const auto& place_of) {
  std::map<std::string, std::set<std::string>> stages;
  std::size_t most = 0;
  for (const Span& span : spans) {
    stages[place_of(span)].insert(span.name);
    most = std::max(most, stages[place_of(span)].size());
  }
  return most;
}

class Pipelined : public PartTest {
 protected:
  hr::Shape shape() const { return on_card() ? hr::Shape(6, 128, 256) : hr::Shape(5, 16, 16); }

  std::vector<Span> traced(const plan::Plan& chosen) const {
    const hr::Trace trace;
    const hr::Program program =
        hr::compile(pipeline_, device(), {.plan = hr::test::public_plan(chosen), .trace = trace});
    EXPECT_EQ(result_of(program, device(), shape()), expected_);
    return hr::test::task_spans(trace);
  }

 private:
  hr::Pipeline pipeline_ = three_stages(on_card() ? 20 : 0);
  Words expected_ = oracle_of(pipeline_, shape());
};
HEADRACE_ON_DEVICES(Pipelined, hr::test::DeviceKind::emulator, hr::test::DeviceKind::gpu);

TEST_P(Pipelined, StagesOverlapOnTheirOwnSmsAndRunEachTaskOnce) {
  for (plan::Part part : hr::test::every_part(device())) {
    part.frames = 3;
    const plan::Plan chosen = three_groups(device(), part);
    SCOPED_TRACE(to_json(chosen));
    const std::vector<Span> tasks = traced(chosen);
    EXPECT_EQ(std::ssize(tasks), shape().elements() / 32 * 5);
    EXPECT_TRUE(hr::test::none_ran_twice(tasks));
    EXPECT_TRUE(run_at_once(tasks, "'Stir'", "'Stir#2'"));
    EXPECT_TRUE(run_at_once(tasks, "'Stir#2'", "'Stir#3'"));

    const auto sm = [](const Span& span) { return span.track.group; };
    const auto block = [](const Span& span) { return span.track.row; };
    EXPECT_EQ(most_stages_on(tasks, sm) == 1, part.model == plan::Model::coarse);
    EXPECT_EQ(most_stages_on(tasks, block) == 1, part.model != plan::Model::megakernel);
    std::set<std::string> sms;
    for (const Span& span : tasks) sms.insert(sm(span));
    EXPECT_LE(std::ssize(sms), internals(device())->machine().cores - (part.has_trigger() ? 1 : 0));
  }
}

TEST_P(Pipelined, SharesThatAddUpToTheSmsAreTheirCounts) {
  const int all = internals(device())->machine().cores;
  plan::Plan chosen = three_groups(device(), {plan::Model::coarse, plan::Scheduler::ticket});
  const std::array shares{1, all - 3, 2};
  for (int group = 0; group < 3; ++group) chosen.groups[group].membership.share = shares[group];
  std::map<std::string, std::set<std::string>> sms;
  for (const Span& span : traced(chosen)) sms[span.name].insert(span.track.group);
  EXPECT_EQ(sms["'Stir'"].size(), 1U);
  EXPECT_EQ(std::ssize(sms["'Stir#2'"]), all - 3);
  EXPECT_EQ(sms["'Stir#3'"].size(), 2U);
}

TEST_P(Pipelined, AGrainGroupsTasksAndCompilesNothing) {
  plan::Plan chosen = three_groups(device(), {});
  const std::size_t finest = traced(chosen).size();
  const hr::Statistics before = hr::statistics();
  chosen.parts[0] = {plan::Model::fine, plan::Scheduler::event};
  for (plan::GroupPlan& group : chosen.groups) group.membership.grain = {4, 2};
  EXPECT_EQ(traced(chosen).size() * 8, finest);
  EXPECT_EQ(hr::statistics().kernels_compiled, before.kernels_compiled);
  EXPECT_EQ(hr::statistics().kernels_from_cache, before.kernels_from_cache);
}

TEST_P(Pipelined, TakesAnyStepCountWithoutAllocating) {
  const hr::Pipeline pipeline = three_stages();
  const hr::Program program =
      hr::compile(pipeline, device(), {.plan = hr::test::public_plan(three_groups(device(), {}))});
  for (const int steps : {1, 0, 2, 5})
    EXPECT_EQ(result_of(program, device(), {9, 17}, {{"steps", steps}}),
              oracle_of(pipeline, {9, 17}, {{"steps", steps}}));
  const std::int64_t before = hr::statistics().allocations;
  result_of(program, device(), {9, 17}, {{"steps", 8}});
  EXPECT_EQ(hr::statistics().allocations, before + 2);  // the test's own two arrays
}

TEST(HybridGpu, RunsIndependentPartsAndKernelsSideBySide) {
  HEADRACE_SKIP_WITHOUT_GPU();
  const hr::Device gpu = hr::Device::cuda();
  hr::Pipeline p;
  const Grid in = p.input<unsigned, 2>("in");
  for (const char* name : {"a", "b", "c"}) p.output(name, stir(p, in, 50000));
  plan::Plan chosen = three_groups(gpu, {.scheduler = plan::Scheduler::ticket, .sms = 16});
  chosen.parts.push_back({plan::Model::fine, plan::Scheduler::event, 1, 1, 16});
  chosen.groups[1].membership.part = 2;
  chosen.groups[2].membership = {};

  const hr::Shape shape(32, 64);
  hr::Buffer<unsigned> words(gpu, 4 * shape.elements());
  words.copy_from(counted({4, 32, 64}));
  const auto plane = [&](int index) {
    return hr::view(words.data() + index * shape.elements(), shape);
  };
  const hr::Trace trace;
  hr::compile(p, gpu, {.plan = hr::test::public_plan(chosen), .trace = trace})
      .run({{"in", plane(0)}}, {{"a", plane(1)}, {"b", plane(2)}, {"c", plane(3)}});
  const std::vector<Span> spans = internals(trace)->spans();
  EXPECT_TRUE(run_at_once(spans, "'Stir'", "'Stir#2'"));
  EXPECT_TRUE(run_at_once(spans, "'Stir'", "'Stir#3'"));
  Words got(words.size());
  words.copy_to(got);
  EXPECT_TRUE(
      std::equal(got.begin() + 2 * shape.elements(), got.end(), got.begin() + shape.elements()));
}

}  // namespace
}  // namespace pipelining
