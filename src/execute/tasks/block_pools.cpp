#include "execute/tasks/block_pools.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace headrace::execute {
namespace {

/// Each pool's places, and each member's pool. While there are places enough, every member with a
/// weight gets a pool; else neighbours share one.
std::vector<int> share_out(std::span<const double> weights, int places,
                           std::vector<unsigned>& pool_of) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  auto waiting =
      static_cast<int>(std::ranges::count_if(weights, [](double weight) { return weight > 0; }));
  const bool enough = waiting <= places;
  std::vector<int> shares;
  double through = 0;
  int given = 0;
  for (const double weight : weights) {
    if (weight > 0) {
      through += weight;
      --waiting;
      const auto fair = static_cast<int>(std::lround(through / total * places));
      const int end = enough ? std::clamp(fair, given + 1, places - waiting) : std::max(fair, 1);
      if (end > given) shares.push_back(end - std::exchange(given, end));
    }
    pool_of.push_back(std::max<unsigned>(shares.size(), 1) - 1);
  }
  if (shares.empty()) shares.push_back(places);
  return shares;
}

void list_tasks(const TaskGraph& tasks, unsigned number, BlockPools& result) {
  kernels::BlockPool& pool = result.pools[number];
  for (int phase = 0; phase <= std::ssize(tasks.phases); ++phase) {
    pool.first_task[phase] = static_cast<unsigned>(result.tasks.size());
    for (std::size_t index = 0; index < tasks.members.size(); ++index) {
      const Member& member = tasks.members[index];
      if (member.phase != phase || result.of_member[index] != number) continue;
      for (int slot = 0; slot < tasks.slots; ++slot) {
        for (std::int64_t task = 0; task < member.grid.size(); ++task)
          result.tasks.push_back(kernels::TaskId::of(member.first_node + task, slot));
      }
    }
  }
}

unsigned most_tasks_in_round(const kernels::BlockPool& pool, std::size_t phases) {
  unsigned most = 0;
  for (int phase = 0; phase < static_cast<int>(phases); ++phase)
    most = std::max(most, pool.first_task[phase + 1] - pool.first_task[phase]);
  return most;
}

}  // namespace

BlockPools form_pools(const TaskGraph& tasks, const plan::Part& part,
                      std::span<const double> weights, int multiprocessors, int resident) {
  const int sms = part.sms > 0 ? part.sms : multiprocessors;
  const int per_sm = part.blocks > 0 ? part.blocks : resident;
  const int workers = sms - (part.has_trigger() ? part.trigger_sms : 0);
  const bool coarse = part.model == plan::Model::coarse;

  BlockPools result;
  std::vector<int> shares =
      share_out(part.model == plan::Model::megakernel ? std::vector<double>(weights.size())
                                                      : std::vector(weights.begin(), weights.end()),
                coarse ? workers : workers * per_sm, result.of_member);
  result.pools.resize(shares.size() + (part.has_trigger() ? 1 : 0));
  for (unsigned pool = 0; pool < result.pools.size(); ++pool) list_tasks(tasks, pool, result);

  // Only a launch that fills the GPU can tell which blocks each SM will get.
  const bool by_sm = sms == multiprocessors && result.pools.size() > 1;
  std::vector<unsigned> pool_at;
  for (unsigned pool = 0; pool < shares.size(); ++pool)
    pool_at.insert(pool_at.end(), shares[pool], pool);
  result.places.resize(static_cast<std::size_t>(sms) * per_sm);
  for (int place = 0; place < per_sm; ++place) {
    for (int sm = 0; sm < sms; ++sm) {
      const auto pool = sm >= workers ? static_cast<unsigned>(shares.size())
                                      : pool_at[coarse ? sm : place * workers + sm];
      result.places[by_sm ? sm * per_sm + place : place * sms + sm] = {pool,
                                                                       result.pools[pool].blocks++};
    }
  }
  if (result.pools.size() == 1) {
    const auto useful = part.scheduler == plan::Scheduler::ticket
                            ? most_tasks_in_round(result.pools[0], tasks.phases.size())
                            : result.tasks.size();
    result.pools[0].blocks = std::clamp<unsigned>(useful, 1, result.pools[0].blocks);
    result.places.resize(result.pools[0].blocks);
  }
  result.blocks = by_sm ? std::int64_t{multiprocessors} * resident : std::ssize(result.places);
  result.places_per_sm = by_sm ? per_sm : 0;

  for (kernels::BlockPool& pool : result.pools) {
    pool.dealt = most_tasks_in_round(pool, tasks.phases.size()) <= pool.blocks ? 1 : 0;
    if (part.scheduler == plan::Scheduler::ticket) continue;
    const bool is_trigger = part.has_trigger() && &pool == &result.pools.back();
    const std::size_t own =
        is_trigger ? tasks.nodes.size() * tasks.slots
                   : pool.first_task[static_cast<int>(tasks.phases.size())] - pool.first_task[0];
    pool.queue_bits = std::bit_width(own);
    pool.first_cell = static_cast<unsigned>(result.cells);
    result.cells += std::int64_t{1} << pool.queue_bits;
  }
  return result;
}

}  // namespace headrace::execute
