#include "execute/transfer_strategy.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "device/system.hpp"
#include "execute/chunks/memory_limit.hpp"
#include "execute/chunks/windows.hpp"
#include "graph/fail.hpp"
#include "transfer/callers_store.hpp"

namespace headrace::execute {
namespace {

using graph::ceil_div;
using graph::kNone;

/// The link takes as long for these as a chunk, and each of its launches, costs the host.
constexpr std::int64_t kBytesWorthAChunk = std::int64_t{4} << 20;
constexpr std::int64_t kBytesWorthALaunch = std::int64_t{256} << 10;
/// A ring of smaller chunks holds too little to keep every thread staging.
constexpr std::int64_t kBytesOfStagedChunk = std::int64_t{16} << 20;
/// With fewer, the first upload and the last download leave much unhidden.
constexpr std::int64_t kEnoughChunks = 4;
/// Of a device's free memory, the driver needs some for graphs and kernels.
constexpr std::int64_t kMostLeftFree = std::int64_t{256} << 20;
/// Larger chunks of a store would gain little on their halos.
constexpr std::int64_t kEnoughForStores = std::int64_t{1} << 30;
/// To cut a run smaller than this would not save a machine that is so full.
constexpr std::int64_t kLeastRoomOnHost = std::int64_t{64} << 20;
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

std::int64_t bytes_on_host(std::span<const Bound> bound, bool shared_too) {
  std::int64_t bytes = 0;
  for (const Bound& each : bound) {
    if (each.on_host && (shared_too || !each.shared())) bytes += each.array.bytes();
  }
  return bytes;
}

bool may_stage(const RunContext& context, const Bound& bound) {
  return bound.on_host && context.engine.link().may_stage(bound.array);
}

bool any_staged(const RunContext& context) {
  return std::ranges::any_of(context.bound,
                             [&](const Bound& bound) { return may_stage(context, bound); });
}

bool any_stored(const RunContext& context) {
  return std::ranges::any_of(context.bound, &Bound::is_stored);
}

/// Whether chunks take the host's memory too: it is the device's, or stores pass through it.
bool chunks_on_host(const RunContext& context) {
  return context.backend.machine().target == plan::Target::cpu || any_stored(context);
}

/// With what the run holds there already.
std::int64_t free_on_host(const RunContext& context) {
  const bool is_cpu = context.backend.machine().target == plan::Target::cpu;
  return device::available_host_bytes() + (is_cpu ? context.engine.reserved() : 0);
}

/// Half of what the outputs leave, whose pages may not be in memory yet. They may also be mapped,
/// and take less.
std::int64_t room_on_host(const RunContext& context, std::int64_t free) {
  std::int64_t left = free;
  for (const Bound& bound : context.bound) {
    const bool is_on_host = bound.on_host || context.backend.machine().target == plan::Target::cpu;
    if (bound.is_output && is_on_host && !bound.is_stored()) left -= bound.array.bytes();
  }
  const std::int64_t room = std::max({left / 2, free / 8, kLeastRoomOnHost});
  const bool is_limited =
      context.memory_limit && chunks_on_host(context) && std::cmp_less(*context.memory_limit, room);
  return is_limited ? static_cast<std::int64_t>(*context.memory_limit) : room;
}

/// Those that serve all frames at once, roughly.
double count_launches(const RunContext& context, graph::LoopId scope) {
  const plan::Schedule& schedule = context.prepared->schedule;
  double launches = 0;
  for (const plan::Unit unit : schedule.body_of(scope)) {
    if (unit.loop == kNone) {
      ++launches;
    } else if (context.graph.loops[unit.loop].flag == kNone) {
      launches += static_cast<double>(context.sizes.steps[unit.loop]) *
                  count_launches(context, unit.loop) / stride_of(schedule, unit.loop);
    }
  }
  return launches;
}

FrameCut cut_of(const RunContext& context, std::int64_t frames, int slots) {
  return cut_frames(context.graph, context.prepared, context.sizes, context.bound, frames, slots);
}

std::optional<FrameCut> best_frame_cut(const RunContext& context, std::int64_t limit) {
  const std::int64_t all = context.sizes.frames;
  const auto moved = static_cast<double>(bytes_on_host(context.bound, false));
  const double worth =
      std::max<double>(kBytesWorthAChunk, count_launches(context, kNone) * kBytesWorthALaunch);
  std::int64_t chunks = std::max<std::int64_t>(static_cast<std::int64_t>(moved / worth), 1);
  if (chunks > kMostSlots && any_staged(context))
    chunks = std::clamp<std::int64_t>(static_cast<std::int64_t>(moved / kBytesOfStagedChunk),
                                      kMostSlots, chunks);
  for (int slots = moved > 0 ? kMostSlots : 1; slots > 0; --slots) {
    for (std::int64_t frames = ceil_div(all, chunks);; frames = ceil_div(frames, 2)) {
      FrameCut cut = cut_of(context, frames, slots);
      if (cut.bytes + context.part_bytes <= limit) return cut;
      if (frames <= 1) break;
    }
  }
  return std::nullopt;
}

ChunkedFrame problem_of(const RunContext& context) {
  ChunkedFrame problem{context.graph,
                       context.prepared->kernel_by_kernel().schedule,
                       context.sizes,
                       context.backend.machine(),
                       std::vector<bool>(context.graph.fields.size()),
                       {},
                       any_staged(context)};
  problem.chunks_on_host = chunks_on_host(context);
  for (const Bound& bound : context.bound) {
    problem.at_hand[bound.field] = !bound.staged;
    if (bound.is_stored()) problem.stored.push_back(bound.field);
    for (const Bound& input : context.bound) {
      if (!bound.is_output || input.is_output || input.array.empty() ||
          (input.array != bound.array && !may_be_one_store(input.array, bound.array)))
        continue;
      problem.overwritten.emplace_back(input.field, bound.field);
      problem.at_hand[bound.field] = false;
    }
  }
  return problem;
}

void list_traits(const RunContext& context, std::vector<std::int64_t>& traits) {
  traits = context.sizes.steps;
  traits.push_back(context.part_bytes);
  for (const auto& [scale, offset, divisor] : context.sizes.maps)
    traits.insert(traits.end(), {scale, offset, divisor});
  for (const Bound& bound : context.bound) {
    const auto same = std::ranges::find(context.bound, bound.array, &Bound::array);
    traits.insert(traits.end(),
                  {bound.on_host, bound.staged, bound.shared(), same - context.bound.begin(),
                   may_stage(context, bound), bound.is_stored()});
  }
}

}  // namespace

void TransferStrategy::choose(const RunContext& context) {
  const std::int64_t reserved = context.engine.reserved();
  FrameCut whole = cut_of(context, context.sizes.frames, 1);
  const bool little_to_hide = bytes_on_host(context.bound, true) < 2 * kBytesWorthAChunk;
  const bool fits = whole.bytes <= reserved &&
                    (!context.memory_limit ||
                     std::cmp_less_equal(whole.bytes + context.part_bytes, *context.memory_limit));
  if (little_to_hide && fits && !any_stored(context)) {
    frames_ = std::move(whole);
    out_of_core_.reset();
    prepared_.reset();
    return;
  }
  list_traits(context, new_traits_);
  if (prepared_ == context.prepared && traits_ == new_traits_ && bytes() <= reserved &&
      context.windows.empty())
    return;

  std::int64_t limit = kNoLimit;
  std::string shortage;
  if (const auto free = context.backend.free_bytes()) {
    const auto bytes = static_cast<std::int64_t>(*free);
    limit = reserved + bytes - std::min(bytes / 16, kMostLeftFree);
    shortage = fmt::format("it has room for {} bytes", limit);
  }
  if (context.memory_limit && std::cmp_less(*context.memory_limit, limit)) {
    limit = static_cast<std::int64_t>(*context.memory_limit);
    shortage = fmt::format("the memory limit is {} bytes", limit);
  }
  const std::int64_t host_free = free_on_host(context);
  // Stores are for what is far too large, so a run on them does not count on swapping.
  if (any_stored(context) && host_free < limit) {
    limit = host_free;
    shortage = fmt::format("the host has room for {} bytes", limit);
  }
  host_bytes_ = room_on_host(context, host_free);
  prepared_.reset();
  decide(context, limit, shortage);
  const bool spills_in_memory = out_of_core_ && !out_of_core_->pages_spills;
  page_bytes_ = host_bytes_ - (chunks_on_host(context) ? bytes() : 0) -
                (spills_in_memory ? out_of_core_->spill_bytes : 0) -
                (any_stored(context) ? CallStores::buffer_bytes(host_bytes_) : 0);
  if (context.windows.empty()) prepared_ = context.prepared;
  traits_.swap(new_traits_);
}

bool TransferStrategy::fit_within(const RunContext& context, std::int64_t limit) {
  out_of_core_.reset();
  const std::int64_t all = context.sizes.frames;
  if (!context.windows.empty()) {
    out_of_core_ = plan_windows(problem_of(context), context.windows, limit);
  } else if (std::optional<FrameCut> cut = best_frame_cut(context, limit)) {
    frames_ = std::move(*cut);
    const bool overlaps = frames_.slots > 1 && ceil_div(all, frames_.frames) >= kEnoughChunks;
    if (all > 0 && !overlaps && bytes_on_host(context.bound, true) / all >= 2 * kBytesWorthAChunk)
      out_of_core_ = find_overlap(problem_of(context), limit);
    return true;
  } else {
    out_of_core_ = plan_out_of_core(problem_of(context), limit, host_bytes_);
  }
  return out_of_core_.has_value();
}

void TransferStrategy::decide(const RunContext& context, std::int64_t limit,
                              const std::string& shortage) {
  // What a run would like comes first. One that cannot be cut so small may take more.
  std::int64_t wanted = chunks_on_host(context) ? host_bytes_ : limit;
  if (any_stored(context)) wanted = wanted / 3 * 2;
  if (any_stored(context) && context.graph.loops.empty())
    wanted = std::min(wanted, kEnoughForStores);
  std::int64_t tried = -1;
  for (const std::int64_t bytes : {wanted, 2 * host_bytes_, limit}) {
    if (std::min(bytes, limit) <= tried) continue;
    tried = std::min(bytes, limit);
    if (fit_within(context, tried)) return;
  }
  const ChunkedFrame problem = problem_of(context);
  const Obstacle obstacle = context.windows.empty()
                                ? find_obstacle(problem)
                                : obstacle_of(problem, pass_for(problem, context.windows));
  const std::int64_t whole_frame =
      cut_of(context, std::min<std::int64_t>(context.sizes.frames, 1), 1).bytes +
      context.part_bytes;
  const std::int64_t least =
      context.windows.empty() ? std::min(whole_frame, obstacle.limit) : obstacle.limit;
  fail<OutOfMemory>("the run needs at least {} bytes on {}, but {}: {}", least,
                    context.backend.name(), shortage, obstacle.reason);
}

}  // namespace headrace::execute
