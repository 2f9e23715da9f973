#include "execute/prepared.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/builder.hpp"
#include "graph/fail.hpp"
#include "plan/default_plan.hpp"
#include "plan/point_pass.hpp"

namespace headrace::execute {

namespace {

KernelSpec spec_of(const std::shared_ptr<const graph::Graph>& graph, const plan::Fused& fused,
                   const graph::Sizes& sizes, const plan::Machine& machine) {
  KernelSpec spec{graph, fused, {*graph, fused.group}};
  const std::optional<plan::Fused> pass = point_pass_of(*graph, fused, machine);
  if (pass && size_obstacle(pass->group, pass->config, pass->layout,
                            sizes.extents[fused.group.domain], sizes.frames)
                  .empty()) {
    spec.point_pass = pass;
    spec.fused.layout.points = plan::Layout::Points::left_out;
  }
  return spec;
}

}  // namespace

Prepared::Prepared(const std::shared_ptr<const graph::Graph>& graph, plan::Plan chosen,
                   const graph::Sizes& run_sizes, const plan::Machine& machine, bool exact,
                   ChainContents chain_contents)
    : plan(std::move(chosen)),
      sizes(run_sizes),
      schedule(make_schedule(*graph, plan, machine)),
      graph_(graph),
      machine_(machine),
      exact_(exact),
      chain_contents_(chain_contents) {
  for (graph::LoopId loop = 0; loop < std::ssize(schedule.loops); ++loop) {
    if (schedule.loops[loop].part != graph::kNone) loops_of_parts_.push_back(loop);
  }
  if (skips_loop_of_part(sizes)) schedule = make_schedule(*graph, without_parts(plan), machine);
  std::vector<std::size_t> argument_bytes;
  for (const plan::Fused& fused : schedule.groups) {
    const std::string obstacle = size_obstacle(fused.group, fused.config, fused.layout,
                                               sizes.extents[fused.group.domain], sizes.frames);
    if (!obstacle.empty()) {
      fail("illegal plan for these shapes: the group of {}: {}",
           plan::stage_names(*graph, fused.group.stages), obstacle);
    }
    kernel_specs.push_back(spec_of(graph, fused, sizes, machine));
    if (machine.target == plan::Target::gpu && chain_contents != ChainContents::none)
      argument_bytes.push_back(kernel_specs.back().arguments.bytes());
  }
  order = order_launches(*graph, schedule, sizes, machine, argument_bytes,
                         chain_contents == ChainContents::linked_groups);
  memory = plan_memory(*graph, schedule, order, sizes, machine);
  add_chains();
  for (const graph::Port& input : graph->inputs) add_copy(input.field);
  for (const graph::Loop& loop : graph->loops) {
    for (const graph::Carry& carry : loop.carries) add_copy(carry.initial);
    for (const graph::LoopId watch : loop.watches) add_copy(graph->watched_by(watch));
  }
  for (int part = 0; part < std::ssize(schedule.parts); ++part)
    parts.push_back(std::make_shared<PreparedPart>(graph, schedule, part, sizes, machine));
  kernels_.resize(kernel_count());
}

bool Prepared::skips_loop_of_part(const graph::Sizes& run_sizes) const {
  return std::ranges::any_of(loops_of_parts_,
                             [&](graph::LoopId loop) { return run_sizes.steps[loop] == 0; });
}

bool Prepared::fits(const graph::Sizes& run_sizes) const {
  return sizes.frames == run_sizes.frames && sizes.extents == run_sizes.extents &&
         (plan.parts.empty() || (sizes.maps == run_sizes.maps &&
                                 skips_loop_of_part(sizes) == skips_loop_of_part(run_sizes)));
}

void Prepared::choose_parts(std::vector<Variant>& variants) const {
  for (const auto& part : gpu_parts()) {
    std::optional<Variant> of_marches;
    for (const Member& member : part->tasks.members) {
      const Variant own = std::exchange(variants[member.group], Variant::none);
      if (schedule.groups[member.group].kind().traits.has_lanes)
        of_marches = std::min(of_marches.value_or(own), own);
    }
    variants[part_kernel(part->number - 1)] = of_marches.value_or(Variant::general);
  }
}

void Prepared::choose_point_passes(std::vector<Variant>& variants) const {
  for (int group = 0; group < std::ssize(kernel_specs); ++group) {
    const bool follows = kernel_specs[group].point_pass && variants[group] != Variant::none;
    variants[point_kernel(group)] = follows ? Variant::general : Variant::none;
  }
}

int Prepared::chain_of(const LaunchStep& step) const {
  const int lead = step.is_led ? step.groups[0] : graph::kNone;
  return static_cast<int>(std::ranges::find(chains, lead, &ChainSpec::lead) - chains.begin());
}

std::vector<int> Prepared::chainable_groups() const {
  std::vector<int> groups;
  for (int group = 0; group < std::ssize(schedule.groups); ++group) {
    if (is_chainable(schedule.groups[group]) && schedule.memberships[group].part == 0)
      groups.push_back(group);
  }
  return groups;
}

void Prepared::add_chains() {
  for (const LaunchStep& step : order.bodies | std::views::join) {
    if (!step.is_chain()) continue;
    if (chain_of(step) == std::ssize(chains))
      chains.push_back({step.is_led ? step.groups[0] : graph::kNone});
    std::vector<int>& links = chains[chain_of(step)].links;
    links.insert(links.end(), step.groups.begin() + (step.is_led ? 1 : 0), step.groups.end());
  }
  for (ChainSpec& chain : chains) {
    if (chain_contents_ == ChainContents::every_chainable_group) chain.links = chainable_groups();
    const emit::Chain made = generate(chain, Variant::general);
    chain.numbers.assign(schedule.groups.size(), graph::kNone);
    for (std::size_t link = 0; link < chain.links.size(); ++link)
      chain.numbers[chain.links[link]] = made.numbers[link];
    chain.threads = made.threads;
    chain.scratch_bytes = static_cast<std::size_t>(made.scratch_bytes);
  }
}

emit::Chain Prepared::generate(const ChainSpec& chain, Variant of_lead) const {
  std::vector<emit::Piece> links;
  links.reserve(chain.links.size());
  for (const int group : chain.links) links.push_back({&schedule.groups[group]});
  if (chain.lead == graph::kNone) return emit::generate_chain(*graph_, links, exact_);
  return emit::generate_chain(*graph_, links, exact_,
                              {{&schedule.groups[chain.lead], false, of_lead == Variant::uniform}});
}

const Prepared& Prepared::kernel_by_kernel() const {
  if (parts.empty()) return *this;
  std::call_once(parts_removed_, [this] {
    kernel_by_kernel_ = std::make_unique<Prepared>(graph_, without_parts(plan), sizes, machine_,
                                                   exact_, chain_contents_);
  });
  return *kernel_by_kernel_;
}

void Prepared::add_copy(graph::FieldId field) {
  if (copy_numbers_.try_emplace(field, spec_count()).second) copies_.emplace_back().field = field;
}

const KernelSpec& Prepared::kernel_spec(int number) const {
  if (number < std::ssize(kernel_specs)) return kernel_specs[number];
  Copy& copy = copies_[number - kernel_specs.size()];
  std::call_once(copy.planned, [&] { copy.kernel_spec = plan_copy(copy.field); });
  return *copy.kernel_spec;
}

KernelSpec Prepared::plan_copy(graph::FieldId field) const {
  const graph::Field& source = graph_->fields[field];
  const auto copy = std::make_shared<graph::Graph>(graph::copy_graph(*source.type, source.rank));
  if (!graph_->order.inner_axes.empty()) {
    const auto input = std::ranges::find(graph_->inputs, field, &graph::Port::field);
    if (input != graph_->inputs.end())
      copy->fields[0].inner_axis = graph_->order.inner_axes[input - graph_->inputs.begin()];
  }
  copy->stages[0].skips_frames = has_until(*graph_);
  graph::Sizes copy_sizes(*copy);
  copy_sizes.extents.assign(copy->fields.size(), sizes.extents[field]);
  copy_sizes.frames = sizes.frames;
  const plan::Fused fused =
      make_schedule(*copy, default_plan(*copy, copy_sizes, machine_), machine_).groups[0];
  return {copy, fused, {*copy, fused.group}, copy_sizes};
}

codegen::Source Prepared::source(int kernel, Variant variant) const {
  const bool aligned = variant >= Variant::aligned;
  if (kernel >= point_kernel(0)) {
    const plan::Fused& pass = kernel_specs[kernel - point_kernel(0)].point_pass.value();
    return emit::generate(*graph_, {&pass}, plan.target, exact_);
  }
  if (kernel >= part_kernel(0))
    return parts[kernel - part_kernel(0)]->generate(aligned, exact_).source;
  if (kernel >= chain_kernel(0)) return generate(chains[kernel - chain_kernel(0)], variant).source;
  const KernelSpec& own = kernel_spec(kernel);
  return emit::generate(*own.graph, {&own.fused, aligned, variant == Variant::uniform}, plan.target,
                        exact_);
}

std::vector<codegen::Source> Prepared::every_source() const {
  std::vector<codegen::Source> sources;
  for (int kernel = 0; kernel < point_kernel(0); ++kernel) {
    if (kernel >= chain_kernel(0) && kernel < part_kernel(0)) continue;
    for (const Variant variant : {Variant::general, Variant::aligned})
      sources.push_back(source(kernel, variant));
    if (kernel >= std::ssize(kernel_specs)) continue;
    if (may_be_uniform(*graph_, schedule.groups[kernel], machine_))
      sources.push_back(source(kernel, Variant::uniform));
    if (kernel_specs[kernel].point_pass)
      sources.push_back(source(point_kernel(kernel), Variant::general));
  }
  if (const ChainSpec all{.links = chainable_groups()};
      plan.target == plan::Target::gpu && !all.links.empty())
    sources.push_back(generate(all, Variant::general).source);
  return sources;
}

bool Prepared::find_kernels(std::span<const Variant> variants,
                            std::vector<const device::Kernel*>& kernels) const {
  bool complete = true;
  kernels.resize(variants.size());
  const std::scoped_lock lock(mutex_);
  for (std::size_t kernel = 0; kernel < variants.size(); ++kernel) {
    kernels[kernel] = kernels_[kernel][static_cast<int>(variants[kernel])].get();
    complete &= variants[kernel] == Variant::none || kernels[kernel] != nullptr;
  }
  return complete;
}

void Prepared::load_kernels(device::Backend& backend, std::span<const Variant> variants,
                            std::vector<const device::Kernel*>& kernels) const {
  if (find_kernels(variants, kernels)) return;
  std::vector<int> missing;
  std::vector<codegen::Source> sources;
  for (int kernel = 0; kernel < std::ssize(variants); ++kernel) {
    if (variants[kernel] == Variant::none || kernels[kernel] != nullptr) continue;
    missing.push_back(kernel);
    sources.push_back(source(kernel, variants[kernel]));
  }
  const auto compiled = backend.compile(sources);
  for (std::size_t index = 0; index < missing.size(); ++index) {
    if (missing[index] >= part_kernel(0) && missing[index] < point_kernel(0))
      parts[missing[index] - part_kernel(0)]->image(*compiled[index]);
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < missing.size(); ++index) {
    auto& kernel = kernels_[missing[index]][static_cast<int>(variants[missing[index]])];
    if (!kernel) kernel = compiled[index];
    kernels[missing[index]] = kernel.get();
  }
}

}  // namespace headrace::execute
