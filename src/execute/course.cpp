#include "execute/course.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "execute/chunks/memory_limit.hpp"
#include "graph/fail.hpp"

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
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

std::int64_t host_bytes(std::span<const Bound> bound, bool shared_too) {
  std::int64_t bytes = 0;
  for (const Bound& each : bound) {
    if (each.on_host && (shared_too || !each.shared())) bytes += each.array.bytes();
  }
  return bytes;
}

bool may_stage(const Occasion& occasion, const Bound& bound) {
  return bound.on_host && occasion.engine.link().may_stage(bound.array);
}

bool any_staged(const Occasion& occasion) {
  return std::ranges::any_of(occasion.bound,
                             [&](const Bound& bound) { return may_stage(occasion, bound); });
}

/// Those that serve all frames at once, roughly.
double count_launches(const Occasion& occasion, graph::LoopId scope) {
  const plan::Schedule& schedule = occasion.prepared->schedule;
  double launches = 0;
  for (const plan::Unit unit : schedule.body_of(scope)) {
    if (unit.loop == kNone) {
      ++launches;
    } else if (occasion.graph.loops[unit.loop].flag == kNone) {
      const int stride = schedule.loops[unit.loop].stride_group;
      launches += static_cast<double>(occasion.sizes.steps[unit.loop]) *
                  count_launches(occasion, unit.loop) /
                  (stride == kNone ? 1 : schedule.groups[stride].group.steps);
    }
  }
  return launches;
}

FrameCut cut_of(const Occasion& occasion, std::int64_t frames, int slots) {
  return cut_frames(occasion.graph, occasion.prepared, occasion.sizes, occasion.bound, frames,
                    slots);
}

std::optional<FrameCut> best_frame_cut(const Occasion& occasion, std::int64_t limit) {
  const std::int64_t all = occasion.sizes.frames;
  const auto moved = static_cast<double>(host_bytes(occasion.bound, false));
  const double worth =
      std::max<double>(kBytesWorthAChunk, count_launches(occasion, kNone) * kBytesWorthALaunch);
  std::int64_t chunks = std::max<std::int64_t>(static_cast<std::int64_t>(moved / worth), 1);
  if (chunks > kMostSlots && any_staged(occasion))
    chunks = std::clamp<std::int64_t>(static_cast<std::int64_t>(moved / kBytesOfStagedChunk),
                                      kMostSlots, chunks);
  for (int slots = moved > 0 ? kMostSlots : 1; slots > 0; --slots) {
    for (std::int64_t frames = ceil_div(all, chunks);; frames = ceil_div(frames, 2)) {
      FrameCut cut = cut_of(occasion, frames, slots);
      if (cut.bytes + occasion.part_bytes <= limit) return cut;
      if (frames <= 1) break;
    }
  }
  return std::nullopt;
}

Problem problem_of(const Occasion& occasion) {
  Problem problem{occasion.graph,
                  occasion.prepared->kernel_by_kernel().schedule,
                  occasion.sizes,
                  occasion.backend.machine(),
                  std::vector<bool>(occasion.graph.fields.size()),
                  {},
                  any_staged(occasion)};
  for (const Bound& bound : occasion.bound) {
    problem.at_hand[bound.field] = !bound.staged;
    for (const Bound& input : occasion.bound) {
      if (!bound.is_output || input.is_output || input.array != bound.array || input.array.empty())
        continue;
      problem.overwritten.emplace_back(input.field, bound.field);
      problem.at_hand[bound.field] = false;
    }
  }
  return problem;
}

void list_traits(const Occasion& occasion, std::vector<std::int64_t>& traits) {
  traits = occasion.sizes.steps;
  traits.push_back(occasion.part_bytes);
  for (const auto& [scale, offset, divisor] : occasion.sizes.maps)
    traits.insert(traits.end(), {scale, offset, divisor});
  for (const Bound& bound : occasion.bound) {
    const auto same = std::ranges::find(occasion.bound, bound.array, &Bound::array);
    traits.insert(traits.end(), {bound.on_host, bound.staged, bound.shared(),
                                 same - occasion.bound.begin(), may_stage(occasion, bound)});
  }
}

}  // namespace

void Course::choose(const Occasion& occasion) {
  alarm_bytes_ = graph::round_up(std::ssize(occasion.graph.flags) * kAlarmBytes, kBufferAlignment);
  const std::int64_t reserved = occasion.engine.reserved();
  FrameCut whole = cut_of(occasion, occasion.sizes.frames, 1);
  const bool little_to_hide = host_bytes(occasion.bound, true) < 2 * kBytesWorthAChunk;
  const bool fits =
      whole.bytes <= reserved &&
      (!occasion.memory_limit ||
       std::cmp_less_equal(whole.bytes + occasion.part_bytes, *occasion.memory_limit));
  if (little_to_hide && fits) {
    frames_ = std::move(whole);
    route_.reset();
    prepared_.reset();
    return;
  }
  list_traits(occasion, new_traits_);
  if (prepared_ == occasion.prepared && traits_ == new_traits_ && bytes() <= reserved) return;

  std::int64_t limit = kNoLimit;
  std::string shortage;
  if (const auto free = occasion.backend.free_bytes()) {
    const auto bytes = static_cast<std::int64_t>(*free);
    limit = reserved + bytes - std::min(bytes / 16, kMostLeftFree);
    shortage = fmt::format("it has room for {} bytes", limit);
  }
  if (occasion.memory_limit && std::cmp_less(*occasion.memory_limit, limit)) {
    limit = static_cast<std::int64_t>(*occasion.memory_limit);
    shortage = fmt::format("the memory limit is {} bytes", limit);
  }
  prepared_.reset();
  decide(occasion, limit, shortage);
  prepared_ = occasion.prepared;
  traits_.swap(new_traits_);
}

void Course::decide(const Occasion& occasion, std::int64_t limit, const std::string& shortage) {
  route_.reset();
  const std::int64_t all = occasion.sizes.frames;
  if (std::optional<FrameCut> cut = best_frame_cut(occasion, limit)) {
    frames_ = std::move(*cut);
    if (all == 0 || (frames_.slots > 1 && ceil_div(all, frames_.frames) >= kEnoughChunks)) return;
    if (host_bytes(occasion.bound, true) / all >= 2 * kBytesWorthAChunk)
      route_ = find_overlap(problem_of(occasion), limit - alarm_bytes_);
    return;
  }
  const Problem problem = problem_of(occasion);
  if (limit >= alarm_bytes_) route_ = find_route(problem, limit - alarm_bytes_);
  if (route_) return;
  const Obstacle obstacle = find_obstacle(problem);
  const std::int64_t least =
      std::min(cut_of(occasion, std::min<std::int64_t>(all, 1), 1).bytes + occasion.part_bytes,
               obstacle.limit ? alarm_bytes_ + *obstacle.limit : kNoLimit);
  fail<OutOfMemory>("the run needs at least {} bytes on {}, but {}: {}", least,
                    occasion.backend.name(), shortage, obstacle.reason);
}

}  // namespace headrace::execute
