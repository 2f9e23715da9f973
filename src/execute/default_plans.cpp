#include "execute/default_plans.hpp"

#include <algorithm>

#include "execute/loop_walker.hpp"
#include "plan/default_plan.hpp"
#include "plan/pipelining.hpp"

namespace headrace::execute {
namespace {

constexpr double kLargeElements = 36e6;
constexpr double kSmallGridElements = 512 * 512;

/// The groups whose spills the planner heeds. A loop's single step follows its fused ones.
std::vector<int> heeded_groups(const Prepared& prepared) {
  std::vector<int> groups;
  for (int index = 0; index < std::ssize(prepared.schedule.groups); ++index) {
    const plan::Fused& fused = prepared.schedule.groups[index];
    const graph::LoopId scope = prepared.graph().stages[fused.group.stages[0]].scope;
    if (fused.kind().traits.shares_cells &&
        (scope == graph::kNone || fused.group.steps == stride_of(prepared.schedule, scope)))
      groups.push_back(index);
  }
  return groups;
}

/// The most words that the group may keep in its next plan, if this kernel has too many. A few
/// spills cost less than a smaller kernel would. A functor's own array is in local memory under
/// every kind, but in one with lanes it may be a window, whose offsets are then not constants.
std::optional<std::int64_t> word_limit(const plan::Fused& fused, const device::Kernel& kernel,
                                       bool is_retry) {
  constexpr int kHarmlessSpillBytes = 128;
  constexpr int kHarmlessArrayBytes = 16;
  const std::int64_t words = fused.layout.live_words;
  const int registers = kernel.registers();
  if (registers + 8 > plan::most_registers(fused.layout.threads)) {
    if (kernel.local_bytes() <= kHarmlessSpillBytes) return std::nullopt;
    return is_retry ? words / 2 : words * registers / (registers + kernel.local_bytes() / 4);
  }
  if (!fused.kind().traits.has_lanes || kernel.local_bytes() <= kHarmlessArrayBytes)
    return std::nullopt;
  return is_retry ? 0 : words / 2;
}

plan::Plan with_best_depths(const Prepared& prepared, const KernelSet& set) {
  plan::Plan plan = prepared.plan;
  for (const int group : heeded_groups(prepared)) {
    const plan::Fused& fused = prepared.schedule.groups[group];
    const auto own =
        std::ranges::find(plan.groups, plan::names_of(prepared.graph(), fused.group.stages),
                          &plan::GroupPlan::stages);
    if (own == plan.groups.end() || set.kernels[group]->registers() == 0) continue;
    own->config.depth = best_depth(prepared.graph(), prepared.sizes, prepared.machine(), fused,
                                   set.kernels[group]->registers());
  }
  return plan;
}

std::vector<codegen::Source> chosen_sources(const Prepared& prepared, const KernelSet& set) {
  std::vector<codegen::Source> sources;
  for (int kernel = 0; kernel < prepared.kernel_count(); ++kernel) {
    if (set.variants[kernel] != Variant::none)
      sources.push_back(prepared.source(kernel, set.variants[kernel]));
  }
  return sources;
}

}  // namespace

/// The plan of one shape, while it is not known whether its kernels fit in registers.
struct DefaultPlans::Attempt {
  Call call;
  ChainContents chain_contents;
  /// Set for a shape that stands for later ones.
  std::optional<bool> ragged{};
  plan::WordLimits limits{};
  std::shared_ptr<const Prepared> prepared{};
  KernelSet set{};

  void choose_kernels() {
    if (ragged) return set.choose_ahead(*prepared, call, *ragged);
    set.choose_launched(*prepared, call);
    // Launched or not, or the plan would depend on which call came first.
    for (const int group : heeded_groups(*prepared))
      set.variants[group] = variant_of(group, *prepared, call);
  }

  /// Only the compiler can tell. What spills is to be planned again, smaller or as another kind.
  bool spills() {
    const plan::WordLimits before = limits;
    for (const int group : heeded_groups(*prepared)) {
      const plan::Fused& fused = prepared->schedule.groups[group];
      for (const graph::StageId stage : fused.group.stages) {
        const std::pair key(stage, fused.config.kind);
        // A first result should not wait for many tries at a shape that may never come.
        const bool is_retry = before.contains(key) || ragged.value_or(false);
        if (const auto limit = word_limit(fused, *set.kernels[group], is_retry))
          limits[key] = *limit;
      }
    }
    return limits != before;
  }
};

std::shared_ptr<const Prepared> DefaultPlans::prepare(
    const std::shared_ptr<const graph::Graph>& graph, const Call& call) {
  std::optional<Attempt> own = from_repertoire(graph, call);
  if (!own) {
    std::vector<Attempt> attempts = attempts_for(*graph, call);
    Repertoire repertoire;
    do {
      repertoire = compile_plans(graph, attempts);
    } while (std::ranges::count_if(attempts, &Attempt::spills) > 0);
    own = std::move(attempts[0]);
    const std::scoped_lock lock(mutex_);
    if (compiles_ahead_)
      repertoires_.push_back(std::make_shared<Repertoire>(std::move(repertoire)));
  }
  plan::Plan refitted = with_best_depths(*own->prepared, own->set);
  return refitted == own->prepared->plan ? own->prepared
                                         : lay_out(graph, std::move(refitted), *own);
}

std::optional<DefaultPlans::Attempt> DefaultPlans::from_repertoire(
    const std::shared_ptr<const graph::Graph>& graph, const Call& call) {
  std::unique_lock lock(mutex_);
  const auto repertoires = repertoires_;
  lock.unlock();
  for (const auto& known : repertoires) {
    if (known->order != call.order) continue;
    for (const plan::Plan& plan :
         ranked_plans(*graph, call.sizes, backend_.machine(), known->plans)) {
      // Which groups form chains depends on the shape.
      for (const ChainContents contents : {chain_contents_, ChainContents::none}) {
        Attempt attempt{call, contents};
        attempt.prepared = lay_out(graph, plan, attempt);
        attempt.choose_kernels();
        const auto is_compiled = [&](const codegen::Source& source) {
          return known->sources.contains(source.text);
        };
        if (std::ranges::all_of(chosen_sources(*attempt.prepared, attempt.set), is_compiled)) {
          attempt.set.load(*attempt.prepared, backend_);
          return attempt;
        }
        if (attempt.prepared->chains.empty()) break;
      }
    }
  }
  return std::nullopt;
}

std::vector<DefaultPlans::Attempt> DefaultPlans::attempts_for(const graph::Graph& graph,
                                                              const Call& call) const {
  std::vector<Attempt> attempts{{call, chain_contents_}};
  if (!compiles_ahead_) return attempts;
  for (const auto& [elements, ragged] :
       {std::pair{kLargeElements, false}, {kLargeElements, true}, {kSmallGridElements, false}}) {
    if (ragged && backend_.machine().target == plan::Target::cpu) continue;
    Call& other = attempts.emplace_back(Attempt{call, chain_contents_, ragged}).call;
    other.sizes = plan::resized(graph, call.sizes, elements, ragged);
    other.bound.clear();
  }
  return attempts;
}

// A later attempt keeps an earlier one's plan if that is nearly as good. All compile side by side.
DefaultPlans::Repertoire DefaultPlans::compile_plans(
    const std::shared_ptr<const graph::Graph>& graph, std::span<Attempt> attempts) const {
  Repertoire found{graph->order};
  std::vector<codegen::Source> sources;
  for (Attempt& attempt : attempts) {
    const graph::Sizes& sizes = attempt.call.sizes;
    plan::Plan plan = default_plan(*graph, sizes, backend_.machine(), attempt.limits, found.plans);
    found.plans.push_back(plan);
    // A part's tables would count against a limit.
    if (!attempt.ragged && !options_.memory_limit)
      plan = with_resident_tiles(*graph, std::move(plan), sizes, backend_.machine());
    attempt.prepared = lay_out(graph, std::move(plan), attempt);
    attempt.choose_kernels();
    if (!compiles_ahead_) continue;
    for (codegen::Source& source : chosen_sources(*attempt.prepared, attempt.set)) {
      if (found.sources.insert(source.text).second) sources.push_back(std::move(source));
    }
  }
  backend_.compile(sources);
  for (Attempt& attempt : attempts) attempt.set.load(*attempt.prepared, backend_);
  return found;
}

std::shared_ptr<const Prepared> DefaultPlans::lay_out(
    const std::shared_ptr<const graph::Graph>& graph, plan::Plan plan,
    const Attempt& attempt) const {
  return std::make_shared<const Prepared>(graph, std::move(plan), attempt.call.sizes,
                                          backend_.machine(), options_.exact,
                                          attempt.chain_contents);
}

}  // namespace headrace::execute
