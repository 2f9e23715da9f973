#include "distribute/rank_executor.hpp"

#include <utility>

#include "distribute/cuda_aware.hpp"
#include "distribute/rank_run.hpp"
#include "graph/fail.hpp"
#include "tune/identity.hpp"

namespace headrace::distribute {
namespace {

using transfer::Array;

// No query tells whether GPU support is enabled, so only the user can ask for it.
Memory mail_memory(const device::Backend& backend, const mpi::Options& options) {
  const bool direct = backend.machine().target == plan::Target::cpu || options.cuda_aware;
  return direct ? Memory::device : Memory::pinned;
}

int count_threads(const Communicator& communicator, const mpi::Options& options) {
  constexpr int kMostThreads = 4096;
  const int threads = options.threads.value_or(communicator.fair_threads());
  if (threads < 1 || threads > kMostThreads)
    fail("a rank has 1 to {} threads, not {}", kMostThreads, threads);
  return threads;
}

template <class Values>
std::string_view as_text(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()};
}

/// Without the integers, which count by their values, whatever type a rank gave.
std::vector<Communicator::Fact> parameter_facts(const graph::Graph& graph,
                                                const execute::Call& call) {
  std::vector<Communicator::Fact> facts;
  for (std::size_t index = 0; index < graph.params.size(); ++index) {
    const detail::Value& value = *call.params[index];
    if (!value.integer) {
      facts.push_back({as_text(value.bytes),
                       fmt::format("values of the parameter '{}'", graph.params[index].name)});
    }
  }
  return facts;
}

}  // namespace

RankExecutor::Shaped::Shaped(const RankExecutor& owner, plan::Plan plan, std::string shape_key)
    : key(std::move(shape_key)),
      prepared(owner.graph_, std::move(plan), owner.workspace_.call.sizes, owner.backend_.machine(),
               owner.executor_.options().exact),
      ownership{*owner.graph_, prepared.sizes, owner.communicator_.split(),
                owner.binder_.replicated},
      rank_plan(ownership, prepared, owner.communicator_.rank(), owner.binder_.gathered) {}

RankExecutor::RankExecutor(mpi::Ranks ranks, Program program, const mpi::Options& options)
    : ranks_(std::move(ranks)),
      communicator_(internals(ranks_)),
      program_(std::move(program)),
      executor_(internals(program_)),
      graph_(std::make_shared<const graph::Graph>(executor_.graph())),
      backend_(*executor_.backend()),
      is_direct_(options.cuda_aware && backend_.name().starts_with("cuda")),
      threads_(count_threads(communicator_, options)),
      binder_(*graph_, communicator_),
      workspace_(graph_, backend_),
      engine_(backend_, {}),
      exchanger_(communicator_, backend_, engine_, mail_memory(backend_, options)) {
  const Options& own = executor_.options();
  if (own.checked) fail("checked mode interprets whole arrays, so it runs in one process only");
  if (is_direct_) require_cuda_support();
  if (own.trace) dispatcher_.timeline = internals(*own.trace);
}

void RankExecutor::require_same_pipeline() const {
  std::string outline;
  communicator_.together([&] { outline = tuning::pipeline_digest(*graph_); });
  // These settle how many facts there are, here and in a run.
  for (const auto& [name, value] : graph_->params)
    outline += fmt::format(" {} {} {}", name, value.type->mangled_name, value.integer.has_value());
  for (const graph::Stage& stage : graph_->stages)
    outline += fmt::format(" {} {}", stage.functor_param, stage.reads.size());
  communicator_.require_same(outline, "pipelines");

  std::vector<Communicator::Fact> facts{
      {executor_.options().exact ? "exact" : "", "values of the option 'exact'"}};
  for (const graph::Stage& stage : graph_->stages) {
    if (stage.functor_param == graph::kNone)
      facts.push_back({as_text(stage.functor), fmt::format("constants in stage '{}'", stage.name)});
    for (const graph::Read& read : stage.reads)
      facts.push_back({as_text(read.fill), fmt::format("fill values in stage '{}'", stage.name)});
  }
  communicator_.require_same(facts);
}

void RankExecutor::run(const mpi::Shares& inputs, const mpi::Shares& outputs,
                       const Arguments& arguments) {
  const device::HostRange range(dispatcher_.timeline, "headrace run");
  communicator_.together([&] {
    binder_.bind(inputs, outputs, arguments, workspace_.call);
    workspace_.locate_arrays();
  });
  std::string key = shape_key();
  const bool is_new = !shaped_ || shaped_->key != key;
  key += as_text(workspace_.call.sizes.steps);
  key += as_text(workspace_.call.sizes.integers);
  std::vector<Communicator::Fact> facts = parameter_facts(*graph_, workspace_.call);
  facts.push_back({key, "shapes, whole arrays or integer parameters"});
  communicator_.require_same(facts);
  if (is_new) reshape(arguments);
  communicator_.together([&] {
    load_kernels();
    reserve();
  });

  std::vector<std::int64_t> error_flags;
  try {
    threads_.execute([&] {
      std::optional<BoundContext> context;
      if (is_direct_) context.emplace(backend_);
      error_flags = submit();
    });
  } catch (const std::exception& error) {
    if (communicator_.size() > 1) communicator_.abort(error.what());
    transfer::drain(engine_.queue());
    throw;
  }
  execute::throw_if_flagged(*graph_, error_flags);
}

std::string RankExecutor::shape_key() const {
  std::string key;
  key += as_text(workspace_.call.sizes.extents);
  key += as_text(workspace_.call.sizes.maps);
  for (const auto* flags : {&binder_.replicated, &binder_.gathered})
    key.append(flags->begin(), flags->end());
  return key;
}

// One rank of each host compiles first, so that the others find its kernels in the cache.
void RankExecutor::reshape(const Arguments& arguments) {
  const device::HostRange range(dispatcher_.timeline, "plan and compile");
  shaped_.reset();
  std::string plan;
  communicator_.together([&] {
    if (communicator_.rank() == 0)
      plan = plan::to_json(without_parts(executor_.plan(binder_.shapes, arguments)));
  });
  communicator_.broadcast(plan, 0);
  try {
    communicator_.together([&] {
      shaped_ = std::make_unique<const Shaped>(*this, plan::from_json(plan), shape_key());
      if (communicator_.local_rank() == 0) load_kernels();
    });
  } catch (...) {
    shaped_.reset();  // on every rank, or they would disagree on what is new
    throw;
  }
}

void RankExecutor::load_kernels() {
  const RankPlan& rank_plan = shaped_->rank_plan;
  std::vector<execute::Variant> variants = workspace_.choose_variants(shaped_->prepared);
  for (int kernel = 0; kernel < std::ssize(variants); ++kernel) {
    if (kernel >= std::ssize(rank_plan.works) || !rank_plan.works[kernel]) {
      variants[kernel] = execute::Variant::none;
    } else if (rank_plan.cuts_slices(kernel)) {
      variants[kernel] = execute::Variant::general;
    }
  }
  shaped_->prepared.load_kernels(backend_, variants, dispatcher_.kernels);
}

void RankExecutor::reserve() {
  const RankPlan& rank_plan = shaped_->rank_plan;
  const execute::Call& call = workspace_.call;
  std::vector<std::int64_t> offsets = rank_plan.offsets;
  std::int64_t bytes = rank_plan.bytes;
  std::int64_t host_bytes = 0;
  arrays_ = rank_plan.arrays;
  staged_.clear();
  const auto attach = [&](int buffer, const Array& array, bool is_output, bool overwritten) {
    const bool on_host = !array.empty() && backend_.locate(array.data) == device::Location::host;
    if (!on_host && !overwritten) {
      arrays_[buffer] = array;
      offsets[buffer] = graph::kNone;
      return;
    }
    staged_.push_back({buffer, array, is_output});
    offsets[buffer] = bytes;
    bytes += graph::round_up(array.bytes(), execute::kBufferAlignment);
    if (on_host) host_bytes += array.bytes();
  };
  for (std::size_t index = 0; index < call.inputs.size(); ++index)
    attach(rank_plan.inputs[index].buffer, call.inputs[index], false, call.overwritten[index]);
  for (std::size_t index = 0; index < call.outputs.size(); ++index)
    attach(rank_plan.outputs[index].buffer, call.outputs[index], true, false);

  const std::int64_t needed =
      bytes + exchanger_.reserve(rank_plan.most_sent, rank_plan.most_received);
  if (const auto limit = executor_.options().memory_limit;
      limit && std::cmp_greater(needed, *limit)) {
    fail<OutOfMemory>(
        "a rank's part of the run needs {} bytes on {}, but the memory limit is {} bytes; it is "
        "not streamed, so use more ranks",
        needed, backend_.name(), *limit);
  }
  memory_ = engine_.reserve(bytes);
  for (std::size_t buffer = 0; buffer < arrays_.size(); ++buffer) {
    if (offsets[buffer] != graph::kNone) arrays_[buffer].data = memory_ + offsets[buffer];
  }
  if (host_bytes > 0) engine_.link().reserve(host_bytes);
  dispatcher_.reserve(shaped_->prepared, backend_, engine_.queue());
}

std::vector<std::int64_t> RankExecutor::submit() {
  const execute::Call& call = workspace_.call;
  device::Queue& queue = engine_.queue();
  std::vector<std::int64_t> error_flags(graph_->flags.size());
  std::vector<std::int64_t> raised = error_flags;
  const Extents count{1, 1, 1, std::ssize(error_flags)};
  const auto error_flags_at = [&](void* address) {
    return transfer::packed_array(static_cast<std::byte*>(address), execute::kErrorFlagBytes, 1,
                                  count, count[graph::kX]);
  };
  engine_.move(error_flags_at(memory_), error_flags_at(raised.data()));
  for (const Staged& each : staged_) {
    if (!each.is_output) engine_.move(arrays_[each.buffer], each.array);
  }

  if (!stray_) stray_ = backend_.allocate(sizeof(std::int64_t), Memory::pinned);
  std::int64_t& stray = *static_cast<std::int64_t*>(stray_.get());
  stray = 0;
  dispatcher_.begin(*graph_, shaped_->prepared, call, backend_.machine(), queue, nullptr, &stray);
  run_rank_plan({communicator_, shaped_->prepared, shaped_->rank_plan, call.sizes.steps,
                 dispatcher_, engine_, exchanger_, arrays_, error_flags});
  exchanger_.finish();
  dispatcher_.finish(queue.record(), std::nullopt)->wait();

  for (const Staged& each : staged_) {
    if (each.is_output) engine_.move(each.array, arrays_[each.buffer]);
  }
  engine_.move(error_flags_at(raised.data()), error_flags_at(memory_));
  for (std::size_t index = 0; index < error_flags.size(); ++index)
    error_flags[index] = std::max(error_flags[index], raised[index]);
  error_flags.push_back(stray);
  communicator_.reduce(error_flags, MPI_MAX);
  return error_flags;
}

}  // namespace headrace::distribute
