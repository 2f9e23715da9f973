#include "flow/jobs/planner.hpp"

#include <algorithm>

namespace headrace::flow::jobs {
namespace {

constexpr flowshop::SearchOptions kBriefSearch{.seconds = 1e-3};

bool awaits(const Ticket& ticket, const Ticket& other) {
  return std::ranges::count(ticket.after, other.outcome) > 0 ||
         std::ranges::count(ticket.conflicts, other.outcome) > 0;
}

bool is_behind(const Ticket& ticket, const Ticket& other) {
  return ticket.thread == other.thread && other.batch < ticket.batch;
}

}  // namespace

bool plans_ahead(flowshop::Method method) {
  using enum flowshop::Method;
  return method == single_queue || method == neh_gpu || method == best;
}

// Round by round: a ticket joins once all that it waits for have joined in earlier rounds.
std::vector<Ticket*> choose_window(std::span<Ticket* const> waiting, std::size_t most) {
  std::vector<Ticket*> window;
  if (waiting.size() <= most) return {waiting.begin(), waiting.end()};
  std::vector<Ticket*> outside(waiting.begin(), waiting.end());
  const auto is_outside = [&](const std::shared_ptr<Outcome>& other) {
    return std::ranges::binary_search(outside, other->serial, {}, &Ticket::serial);
  };
  while (window.size() < most) {
    std::vector<Ticket*> rest;
    std::vector<const Ticket*> firsts;  // of each thread
    for (Ticket* ticket : outside) {
      const auto first = std::ranges::find(firsts, ticket->thread, &Ticket::thread);
      const bool free = window.size() < most &&
                        (first == firsts.end() || !is_behind(*ticket, **first)) &&
                        std::ranges::none_of(ticket->after, is_outside) &&
                        std::ranges::none_of(ticket->conflicts, is_outside);
      if (first == firsts.end()) firsts.push_back(ticket);
      (free ? window : rest).push_back(ticket);
    }
    outside = std::move(rest);
  }
  return window;
}

Planning::Planning(flowshop::Method method, const std::vector<Station>& stations,
                   std::span<Ticket* const> under_way, std::span<Ticket* const> window)
    : method_(method) {
  problem_.jobs.reserve(under_way.size() + window.size());
  if (!plans_ahead(method)) {
    for (const Ticket* ticket : window) add(*ticket);
    return;
  }
  problem_.devices = static_cast<int>(stations.size());
  problem_.submitted = static_cast<int>(under_way.size());
  problem_.slowdown = stations.front().link.slowdown;
  const double now = now_seconds();
  std::array<DeviceSet, kLanes> busy;
  for (const Ticket* ticket : under_way) {
    add(*ticket);
    const int device = ticket->report.device;
    const int lane = ticket->lanes_done;
    problem_.jobs.back().device = device;
    std::vector<double>& left = problem_.jobs.back().times;
    std::fill_n(left.begin(), lane, 0);
    if (!busy[lane][device])
      left[lane] = std::max(left[lane] - (now - ticket->report.lanes[lane].begin), 0.0);
    busy[lane].set(device);
  }
  std::vector<Ticket*> earlier(under_way.begin(), under_way.end());
  for (Ticket* ticket : window) {
    add(*ticket);
    if (ticket->devices.count() == 1) problem_.jobs.back().device = ticket->first_device();
    add_precedence(earlier, *ticket);
    earlier.push_back(ticket);
  }
}

void Planning::add(const Ticket& ticket) {
  const auto& expected = ticket.report.expected;
  problem_.jobs.push_back({.times = {expected.begin(), expected.end()}});
  serials_.push_back(ticket.serial());
}

// Of its thread's batches it names only the latest, which is behind the others in turn.
void Planning::add_precedence(std::span<Ticket* const> earlier, const Ticket& ticket) {
  flowshop::Job& job = problem_.jobs.back();
  std::int64_t latest = 0;
  for (int index = static_cast<int>(earlier.size()) - 1; index >= 0; --index) {
    const Ticket& other = *earlier[index];
    const bool behind = !other.started && is_behind(ticket, other) && other.batch >= latest;
    if (behind) latest = other.batch;
    if (awaits(ticket, other)) {
      job.after.push_back(index);
    } else if (behind) {
      job.behind.push_back(index);
    }
  }
}

std::vector<Planning::Assignment> Planning::solve() const {
  const flowshop::Schedule schedule = flowshop::solve(problem_, method_, kBriefSearch);
  std::vector<Assignment> assignments;
  for (const int job : std::span(schedule.order).subspan(problem_.submitted)) {
    assignments.push_back({serials_[job], std::nullopt});
    if (plans_ahead(method_)) assignments.back().device = schedule.jobs[job].device;
  }
  return assignments;
}

}  // namespace headrace::flow::jobs
