// The search, against a made-up device whose times the test chooses.
#include "tune/search.hpp"

#include <atomic>
#include <cmath>
#include <numeric>
#include <thread>

#include "device/cancellation.hpp"
#include "execute/executor.hpp"
#include "plan/default_plan.hpp"
#include "support/devices.hpp"
#include "support/pipelines.hpp"
#include "support/throws.hpp"
#include "tune/head_start.hpp"

namespace headrace::test {
namespace {

using tuning::Verdict;

class MadeUpTrials final : public tuning::Trials {
 public:
  std::function<double(const plan::Plan&)> seconds = [](const plan::Plan&) { return 1e-3; };
  std::function<void(const plan::Plan&)> on_compile = [](const plan::Plan&) {};
  std::function<Verdict(const plan::Plan&, tuning::Length)> verdict = [](auto&&...) {
    return Verdict{};
  };
  std::atomic<int> compiling = 0;
  std::atomic<int> exact_compiles = 0;
  int runs_beside_compiles = 0;

  void compile(const plan::Plan& plan) override { on_compile(plan); }
  void compile_exact(const plan::Plan& /*plan*/) override { ++exact_compiles; }
  double run(const plan::Plan& plan) override {
    runs_beside_compiles += compiling > 0 ? 1 : 0;
    return seconds(plan);
  }
  Verdict check(const plan::Plan& plan, tuning::Length length) override {
    return verdict(plan, length);
  }
  int registers(const plan::Plan& /*plan*/, const plan::GroupPlan& /*group*/) override { return 0; }
  void lengthen(double /*seconds*/) override {}
};

class Search : public testing::Test {
 protected:
  Search() { use(heat_pipeline(), emulated_gpu(), {{"steps", 4}}); }

  void use(const Pipeline& pipeline, const Device& device, const Arguments& arguments = {}) {
    program_ = compile(pipeline, device);
    machine_ = internals(device)->machine();
    execute::Call call(graph());
    call.bind_shapes({{"temp", {4096, 4096}}, {"power", {4096, 4096}}}, arguments);
    sizes_ = call.sizes;
    untuned = plan::default_plan(graph(), *sizes_, machine_);
  }

  /// Ends after `most_plans`, so that no result depends on the speed of this machine.
  Tuning search(int most_plans, const std::optional<plan::Plan>& known = {}, double seconds = 600) {
    const TuneOptions options{
        seconds, [&](const Tuning& so_far) { return so_far.plans_timed < most_plans && !stop; }};
    const tuning::TuningProblem problem{graph(), *sizes_, machine_};
    const tuning::HeadStart head_start(problem, 6, seconds, [](const plan::Plan&) {});
    tuning::TrialRunner trial_runner(trials, untuned, options, tuning::Clock::now());
    return tuning::search(problem, trials, trial_runner, known, 4, head_start.attempts());
  }

  /// Every plan but the default is twice as fast.
  void favour_any_change() {
    trials.seconds = [this](const plan::Plan& plan) { return plan == untuned ? 2e-3 : 1e-3; };
  }

  /// So that the sweeps kernel by kernel are soon over.
  void refuse_other_groups() {
    trials.on_compile = [this](const plan::Plan& plan) {
      if (without_parts(plan) != untuned) throw Error("illegal plan");
    };
  }

  MadeUpTrials trials;
  plan::Plan untuned;
  std::atomic<bool> stop = false;

 private:
  const graph::Graph& graph() const { return internals(*program_).graph(); }

  std::optional<Program> program_;
  plan::Machine machine_;
  std::optional<graph::Sizes> sizes_;
};

double doublings_off(int value, int best) { return std::abs(std::log2(1.0 * value / best)); }

TEST_F(Search, FindsAnOptimumThatTheModelDoesNotKnow) {
  trials.seconds = [](const plan::Plan& plan) {
    const plan::KernelConfig& config = plan.groups[0].config;
    if (config.kind != plan::Kind::march) return 4e-3;
    return 2e-3 *
           (1 + 0.1 * (doublings_off(config.steps, 2) + doublings_off(config.width, 2) +
                       doublings_off(config.warps, 1) + doublings_off(config.depth, 300) / 4));
  };
  ASSERT_GT(trials.seconds(untuned), 2.5e-3);
  const Tuning found = search(600);
  const plan::KernelConfig& config = internals(found.plan).groups[0].config;
  EXPECT_EQ(std::tuple(config.steps, config.width, config.warps), std::tuple(2, 2, 1));
  EXPECT_NEAR(config.depth, 300, 50);
  EXPECT_EQ(found.default_seconds, trials.seconds(untuned));
  EXPECT_EQ(found.tuned_seconds, trials.seconds(internals(found.plan)));
  EXPECT_TRUE(found.faults.empty());
}

TEST_F(Search, SplitsAndJoinsGroups) {
  Pipeline p;
  const auto temp = p.input<float, 2>("temp");
  const auto power = p.input<float, 2>("power");
  p.output("result", diffuse(p, diffuse(p, diffuse(p, temp, power), power), power));
  use(p, emulated_gpu());
  ASSERT_EQ(untuned.groups.size(), 1);
  const auto favour = [&](double per_group) {
    trials.seconds = [=](const plan::Plan& plan) { return 4e-3 + per_group * plan.groups.size(); };
  };
  favour(-5e-4);
  untuned = internals(search(2000).plan);
  EXPECT_EQ(untuned.groups.size(), 3);
  favour(5e-4);
  EXPECT_EQ(internals(search(200).plan).groups.size(), 1);
}

Pipeline two_stage_loop() {
  Pipeline p;
  const auto power = p.input<float, 2>("power");
  p.output("result", p.iterate(100, p.input<float, 2>("temp"),
                               [&](auto t) { return diffuse(p, diffuse(p, t, power), power); }));
  return p;
}

std::int64_t unit_tasks(const plan::GroupPlan& group) {
  const auto& grain = group.membership.grain;
  return std::reduce(grain.begin(), grain.end(), std::int64_t{1}, std::multiplies{});
}

TEST_F(Search, FindsTheModelSchedulerGrainsAndShares) {
  use(two_stage_loop(), emulated_gpu());
  const plan::KernelConfig direct{.tile = {4, 64}};
  untuned.groups = {{{"Diffuse"}, direct}, {{"Diffuse#2"}, direct}};
  trials.seconds = [&](const plan::Plan& plan) {
    if (without_parts(plan) != untuned) return 9e-3;
    if (plan.parts.empty()) return 4e-3;
    const auto& [first, second] = std::pair(plan.groups[0], plan.groups[1]);
    const double shares = (first.membership.share + 1.0) / (second.membership.share + 1.0);
    return 3e-3 +
           1e-4 * (doublings_off(unit_tasks(first), 32) + doublings_off(unit_tasks(second), 2) +
                   std::abs(std::log2(shares / 3)) + (plan.parts[0].model != plan::Model::fine) +
                   (plan.parts[0].scheduler != plan::Scheduler::event) +
                   doublings_off(plan.parts[0].batch, 4));
  };
  trials.verdict = [&](const plan::Plan& plan, auto) {
    stop = stop || trials.seconds(plan) < 3.03e-3;
    return Verdict{};
  };
  refuse_other_groups();
  const plan::Plan found = internals(search(5000).plan);
  ASSERT_EQ(found.parts.size(), 1);
  EXPECT_EQ(found.parts[0], (plan::Part{plan::Model::fine, plan::Scheduler::event, 4, 4}));
  EXPECT_EQ(std::pair(unit_tasks(found.groups[0]), unit_tasks(found.groups[1])),
            std::pair(32L, 2L));
  EXPECT_NEAR(1.0 * found.groups[0].membership.share / found.groups[1].membership.share, 3, 0.7);
}

TEST_F(Search, LooksAtConfigsAgainUnderAPartThatAtFirstLoses) {
  use(heat_pipeline(), emulated_gpu(), {{"steps", 400}});
  const plan::KernelConfig usual = untuned.groups[0].config;
  trials.seconds = [&](const plan::Plan& plan) {
    const bool is_usual = plan.groups[0].config == usual;
    if (plan.parts.empty()) return is_usual ? 2e-3 : 3e-3;
    return is_usual ? 2.1e-3 : 1e-3;
  };
  trials.on_compile = [&](const plan::Plan& plan) {
    if (plan.parts.empty() && plan != untuned) throw Error("illegal plan");
  };
  trials.verdict = [&](auto&&...) { return stop = true, Verdict{}; };
  EXPECT_EQ(search(5000).tuned_seconds, 1e-3);
}

TEST_F(Search, SpendsLittleOnPartsThatLoseClearlyOrAreRefused) {
  use(heat_pipeline(), emulated_gpu(), {{"steps", 400}});
  int parts_timed = 0;
  trials.seconds = [&](const plan::Plan& plan) {
    parts_timed += plan.parts.empty() ? 0 : 1;
    return plan.parts.empty() ? 2e-3 : 1;
  };
  refuse_other_groups();
  EXPECT_EQ(internals(search(5000).plan), untuned);
  EXPECT_GT(parts_timed, 0);
  EXPECT_LE(parts_timed, 16);

  trials.on_compile = [&](const plan::Plan& plan) {
    if (plan != untuned) throw Error("illegal plan: part 1 cannot be resident");
  };
  EXPECT_EQ(search(5000).faults, std::vector<std::string>{});
}

TEST_F(Search, TriesPartsOnACpuAndKeepsAStoredOne) {
  use(heat_pipeline(), Device::cpu(), {{"steps", 400}});
  trials.seconds = [&](const plan::Plan& plan) { return plan.parts.empty() ? 2e-3 : 1e-3; };
  refuse_other_groups();
  const plan::Plan found = internals(search(5000).plan);
  EXPECT_EQ(found.parts, std::vector<plan::Part>(1));
  EXPECT_EQ(internals(search(3, found).plan), found);
}

TEST_F(Search, CancelsTheCompilesThatOutlastIt) {
  std::atomic<int> cancelled = 0;
  trials.on_compile = [&](const plan::Plan&) {
    const std::stop_token token = device::CancellationScope::current();
    if (!token.stop_possible()) return;
    stop = true;
    while (!token.stop_requested()) std::this_thread::yield();
    ++cancelled;
    throw device::Cancelled();
  };
  EXPECT_EQ(search(1000).faults, std::vector<std::string>{});
  EXPECT_GT(cancelled, 0);
}

TEST_F(Search, KeepsTheDefaultWhereOthersOnlyHaveLuck) {
  trials.seconds = [this, runs = 0](const plan::Plan& plan) mutable {
    return plan == untuned ? 2e-3 : ++runs < 40 ? 1e-3 : 3e-3;
  };
  const Tuning found = search(100);
  EXPECT_EQ(internals(found.plan), untuned);
  EXPECT_EQ(found.tuned_seconds, found.default_seconds);
}

TEST_F(Search, ReportsAWrongPlanAndNeverTakesIt) {
  favour_any_change();
  for (const auto wrong_at : {tuning::Length::brief, tuning::Length::timed}) {
    trials.verdict = [&](const plan::Plan&, tuning::Length length) {
      return length == wrong_at ? Verdict{Verdict::Kind::wrong, "it is off"} : Verdict{};
    };
    const Tuning found = search(10);
    EXPECT_EQ(internals(found.plan), untuned);
    ASSERT_FALSE(found.faults.empty());
    for (const char* part : {"a bug in Headrace", "it is off", "\"groups\""})
      EXPECT_NE(found.faults[0].find(part), std::string::npos) << found.faults[0];
  }
}

TEST_F(Search, SettlesADoubtWithExactKernels) {
  favour_any_change();
  trials.verdict = [&](auto&&...) {
    return trials.exact_compiles > 0 ? Verdict{} : Verdict{Verdict::Kind::needs_exact};
  };
  EXPECT_NE(internals(search(100).plan), untuned);
  EXPECT_GT(trials.exact_compiles, 0);
}

TEST_F(Search, ReportsAFailedCompileButNotAnIllegalPlan) {
  trials.on_compile = [&](const plan::Plan& plan) {
    if (plan.groups[0].config.kind == plan::Kind::tile) throw Error("illegal plan");
  };
  EXPECT_TRUE(search(100).faults.empty());
  trials.on_compile = [&](const plan::Plan& plan) {
    if (plan.groups[0].config.kind == plan::Kind::tile) throw CompileError("no such member");
  };
  EXPECT_NE(search(100).faults.at(0).find("no such member"), std::string::npos);
}

TEST_F(Search, NamesThePlanThatLosesTheDevice) {
  trials.seconds = [this, lost = false](const plan::Plan& plan) mutable {
    lost = lost || plan != untuned;
    return lost ? throw Error("illegal address") : 1e-3;
  };
  EXPECT_TRUE(throws<InternalError>("illegal address. The plan:", [&] { search(100); }));
}

TEST_F(Search, GivesTheBestSoFarWhenStopped) {
  favour_any_change();
  trials.verdict = [&](auto&&...) { return stop = true, Verdict{}; };
  const Tuning found = search(1000);
  EXPECT_NE(internals(found.plan), untuned);
  EXPECT_LT(found.plans_timed, 50);
}

TEST_F(Search, StartsNoCompileThatTheBudgetCannotHold) {
  std::atomic<int> compiles = 0;
  trials.on_compile = [&, main = std::this_thread::get_id()](const plan::Plan&) {
    compiles += std::this_thread::get_id() != main ? 1 : 0;
  };
  plan::Plan known = untuned;
  known.groups[0].config.depth += 1;
  trials.seconds = [&](const plan::Plan& plan) { return plan == known ? 1e-3 : 2e-3; };
  EXPECT_EQ(internals(search(1000, known, 1e-6).plan), known);
  EXPECT_EQ(compiles, 0);
}

TEST_F(Search, TimesNothingOnACpuThatIsCompiling) {
  use(heat_pipeline(), Device::cpu());
  std::atomic<int> compiles = 0;
  trials.on_compile = [&, main = std::this_thread::get_id()](const plan::Plan&) {
    if (std::this_thread::get_id() == main) return;
    ++trials.compiling;
    std::this_thread::sleep_for(std::chrono::milliseconds(++compiles % 5));
    --trials.compiling;
  };
  search(40);
  EXPECT_GT(compiles, 4);
  EXPECT_EQ(trials.runs_beside_compiles, 0);
}

}  // namespace
}  // namespace headrace::test
