#include "flow/jobs/job_table.hpp"

#include <algorithm>
#include <numeric>

#include "flow/jobs/planner.hpp"

namespace headrace::flow::jobs {
namespace {

/// Threads that submit together do so this close to each other; an idle device waits for them, but
/// only for a small share of the work at hand.
constexpr double kGatherPause = 30e-6;
constexpr double kLongestGather = 300e-6;
constexpr double kGatherShare = 0.03;
/// A plan is made only for work that takes so many times as long as planning.
constexpr double kWorkPerPlan = 8;
/// An idle device waits for its plan, so that is of fewer jobs.
constexpr std::size_t kIdleWindow = kMostUnderWay / 2;

double work_of(const Ticket& ticket) {
  return std::accumulate(ticket.report.expected.begin(), ticket.report.expected.end(), 0.0);
}

double effort_for(std::size_t jobs) { return static_cast<double>(16 + jobs * jobs); }

bool all_ended(const std::vector<std::shared_ptr<Outcome>>& outcomes) {
  return std::ranges::all_of(outcomes, &Outcome::has_ended);
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "it threw something that is no std::exception";
  }
}

}  // namespace

// The lock is held for microseconds, and waking a thread that slept on it takes tens of them.
JobTable::Visit::Visit(std::mutex& mutex) : lock(mutex, std::try_to_lock) {
  constexpr double kSpinSeconds = 50e-6;
  if (lock) return;
  for (const double until = now_seconds() + kSpinSeconds; now_seconds() < until;) {
    if (lock.try_lock()) return;
  }
  lock.lock();
}

JobTable::JobTable(const std::vector<Station>& stations, flowshop::Method method, int capacity)
    : stations_(stations), method_(method), capacity_(capacity), loads_(stations.size()) {}

void JobTable::changed() {
  ++version_;
  work_.notify_all();
}

void JobTable::admit(std::vector<std::unique_ptr<Ticket>> tickets) {
  Visit visit(mutex_);
  const std::int64_t turn = turns_given_++;
  for (std::unique_ptr<Ticket>& ticket : tickets) {
    while (turns_done_ != turn || admitted_ - published_ >= capacity_) {
      if (turns_done_ == turn) changed();
      room_.wait(visit.lock);
    }
    ticket->batch = turn;
    add(std::move(ticket), visit);
  }
  ++turns_done_;
  latest_arrival_ = now_seconds();
  ++version_;
  const bool has_followers = turns_given_ > turns_done_;
  visit.lock.unlock();
  work_.notify_all();
  if (has_followers) room_.notify_all();
}

void JobTable::add(std::unique_ptr<Ticket> owned, Visit& visit) {
  Ticket& ticket = *owned;
  ticket.outcome->serial = admitted_++;
  ticket.thread = std::this_thread::get_id();
  ticket.report.expected[kKernel] = kernel_times_.expect(ticket);
  Strand& strand = strands_[ticket.thread];
  for (const std::unique_ptr<Ticket>& earlier : strand) {
    if (!earlier->outcome->has_ended() && conflict(*earlier, ticket))
      ticket.conflicts.push_back(earlier->outcome);
  }
  strand.push_back(std::move(owned));
  waiting_.push_back(&ticket);
  has_news_ = true;
  credit_seconds_ += work_of(ticket);
  drop_if_doomed(ticket, visit);
}

void JobTable::close() {
  const Visit visit(mutex_);
  closed_ = true;
  changed();
}

void JobTable::wait_for_change(std::int64_t seen, double seconds) {
  Visit visit(mutex_);
  work_.wait_for(visit.lock, std::chrono::duration<double>(seconds),
                 [&] { return version_ != seen; });
}

void JobTable::gather(Lock& lock) {
  const double limit = now_seconds() + kLongestGather;
  while (method_ != flowshop::Method::arrival && waiting_.size() < kMostUnderWay) {
    double work = 0;
    for (const Ticket* ticket : waiting_) work += work_of(*ticket);
    const double until =
        std::min(latest_arrival_ + std::min(kGatherPause, kGatherShare * work), limit);
    if (now_seconds() >= until) return;
    lock.unlock();
    while (now_seconds() < until) {
    }
    lock = std::move(Visit(mutex_).lock);
  }
}

Ticket* JobTable::wait_and_take(int device) {
  Visit visit(mutex_);
  while (!closed_ || !waiting_.empty()) {
    const std::int64_t seen = version_;
    gather(visit.lock);
    if (Ticket* ticket = take(device, {}, visit.lock)) return ticket;
    work_.wait(visit.lock, [&] { return version_ != seen; });
  }
  return nullptr;
}

Ticket* JobTable::take(int device, const Fits& fits) {
  Visit visit(mutex_);
  return take(device, fits, visit.lock);
}

Ticket* JobTable::take(int device, const Fits& fits, Lock& lock) {
  if (wants_plan(device)) plan(device, lock);
  Ticket* ticket = choose(device);
  if (ticket == nullptr || (fits && !fits(*ticket))) return nullptr;
  leave_waiting(*ticket);
  under_way_.push_back(ticket);
  ++loads_[device];
  ticket->started = true;
  JobReport& report = ticket->report;
  report.device = device;
  report.position = started_++;
  if (device != ticket->first_device()) forecast_copies(*ticket, stations_[device], device);
  report.expected[kKernel] = kernel_times_.expect(*ticket);
  report.lanes[kUpload].begin = now_seconds();
  changed();
  return ticket;
}

void JobTable::leave_waiting(const Ticket& ticket) {
  std::erase(waiting_, &ticket);
  if (ticket.planned) std::erase(plan_, &ticket);
}

// On another device than its thread's earlier jobs, it waits until their functions have been
// called.
bool JobTable::may_start(const Ticket& ticket, int device) const {
  if (!ticket.devices[device]) return false;
  for (const std::unique_ptr<Ticket>& earlier : strands_.at(ticket.thread)) {
    if (earlier->batch == ticket.batch) break;
    const bool ahead = earlier->launched || (earlier->started && earlier->report.device == device);
    if (!ahead && !earlier->outcome->has_ended()) return false;
  }
  return all_ended(ticket.after) && all_ended(ticket.conflicts);
}

bool JobTable::has_fewest(const Ticket& ticket, int device) const {
  for (int other = 0; other < std::ssize(loads_); ++other) {
    if (ticket.devices[other] && loads_[other] < loads_[device]) return false;
  }
  return true;
}

// A busy device keeps to the plan. An idle one takes whatever it can, since forecasts can be wrong.
Ticket* JobTable::choose(int device) const {
  if (waiting_.empty()) return nullptr;
  Ticket* oldest = waiting_.front();
  const std::int64_t overtakes = admitted_ - std::ssize(waiting_) - oldest->serial();
  if (overtakes >= kMostOvertakes && oldest->devices[device])
    return may_start(*oldest, device) ? oldest : nullptr;

  const bool idle = loads_[device] == 0;
  for (Ticket* ticket : plan_) {
    if (!ticket->devices[device] || ticket->planned_device.value_or(device) != device) continue;
    if (may_start(*ticket, device) && (ticket->planned_device || has_fewest(*ticket, device)))
      return ticket;
    if (!idle) return nullptr;
  }
  for (Ticket* ticket : waiting_) {
    if ((idle || !ticket->planned) && has_fewest(*ticket, device) && may_start(*ticket, device))
      return ticket;
  }
  return nullptr;
}

std::int64_t JobTable::waiting_bytes(int device) {
  const Visit visit(mutex_);
  std::int64_t bytes = 0;
  for (const Ticket* ticket :
       std::span(waiting_).first(std::min<std::size_t>(waiting_.size(), kMostUnderWay)))
    bytes += ticket->devices[device] ? ticket->bytes_on(device) : 0;
  return bytes;
}

std::size_t JobTable::window_for(int device) const {
  return std::min<std::size_t>(waiting_.size(), loads_[device] == 0 ? kIdleWindow : kMostUnderWay);
}

// The lesser of two durations counts, since a thread may lose its core while it plans.
double JobTable::price_of_plan(std::size_t jobs) const {
  return kWorkPerPlan * std::ranges::min(plan_seconds_) * effort_for(jobs);
}

bool JobTable::wants_plan(int device) const {
  if (method_ == flowshop::Method::arrival || planning_ || waiting_.size() < 2) return false;
  if (credit_seconds_ < price_of_plan(window_for(device))) return false;
  if (!plans_ahead(method_)) return plan_.empty();
  return plan_.size() < waiting_.size() && (has_news_ || plan_.size() < kIdleWindow);
}

void JobTable::plan(int device, Lock& lock) {
  const double begin = now_seconds();
  std::vector<Ticket*> candidates = waiting_;
  if (!plans_ahead(method_))
    std::erase_if(candidates, [&](const Ticket* ticket) { return !may_start(*ticket, device); });
  if (candidates.size() < 2) return;
  const std::vector<Ticket*> window = choose_window(candidates, window_for(device));
  for (Ticket* ticket : window) ticket->report.expected[kKernel] = kernel_times_.expect(*ticket);
  const Planning planning(method_, stations_, under_way_, window);
  has_news_ = false;
  planning_ = true;
  lock.unlock();
  const std::vector<Planning::Assignment> assignments = planning.solve();
  lock = std::move(Visit(mutex_).lock);
  planning_ = false;

  for (Ticket* ticket : plan_) ticket->planned = false;
  plan_.clear();
  for (const auto& [serial, planned_device] : assignments) {
    const auto found = std::ranges::lower_bound(waiting_, serial, {}, &Ticket::serial);
    if (found == waiting_.end() || (*found)->serial() != serial) continue;
    (*found)->planned = true;
    (*found)->planned_device = planned_device;
    plan_.push_back(*found);
  }
  plan_seconds_ = {plan_seconds_[1], (now_seconds() - begin) / effort_for(window.size())};
  double waiting_work = 0;
  for (const Ticket* ticket : waiting_) waiting_work += work_of(*ticket);
  credit_seconds_ =
      std::max(std::min(credit_seconds_, waiting_work) - price_of_plan(window.size()), 0.0);
  if (stations_.size() > 1) changed();
}

void JobTable::note_launch(Ticket& ticket, double begin) {
  const Visit visit(mutex_);
  ticket.launched = true;
  const double uploading = ticket.lanes_done == kUpload ? ticket.report.expected[kUpload] : 0;
  ticket.blocked_seconds = now_seconds() - begin - uploading;
  double& earliest = ticket.report.lanes[kKernel].begin;
  earliest = std::max(earliest, begin);
  if (stations_.size() > 1) changed();
}

// A span begins once the job has left the lane before, and the job before has left this one.
void JobTable::leave_lane(Ticket& ticket, double now) {
  const int lane = ticket.lanes_done++;
  auto& lanes = ticket.report.lanes;
  lanes[lane].end = now;
  if (lane != kDownload) lanes[lane + 1].begin = now;
  for (Ticket* other : under_way_) {
    if (other->report.device == ticket.report.device && other->lanes_done == lane)
      other->report.lanes[lane].begin = now;
  }
}

void JobTable::note_progress(Ticket& ticket, double now) {
  const Visit visit(mutex_);
  leave_lane(ticket, now);
}

void JobTable::end(Ticket& ticket, double now, std::exception_ptr error) {
  const bool failed = error != nullptr;
  std::string cause;
  if (failed)
    cause = "job " + std::to_string(ticket.serial()) + ", which failed: " + message_of(error);
  Visit visit(mutex_);
  if (ticket.lanes_done == kDownload) leave_lane(ticket, now);
  const flowshop::Span& kernel = ticket.report.lanes[kKernel];
  if (!failed)
    kernel_times_.learn(ticket, std::max(kernel.end - kernel.begin, ticket.blocked_seconds));
  std::erase(under_way_, &ticket);
  --loads_[ticket.report.device];
  retire(ticket, std::move(error), std::move(cause), visit);
  if (failed) drop_doomed(visit);
  changed();
}

void JobTable::fail(const std::string& message) {
  Visit visit(mutex_);
  if (!fault_) fault_ = message;
  drop_doomed(visit);
  changed();
}

void JobTable::retire(Ticket& ticket, std::exception_ptr error, std::string cause, Visit& visit) {
  ticket.outcome->end(ticket.report, std::move(error), std::move(cause));
  const auto found = strands_.find(ticket.thread);
  Strand& strand = found->second;
  std::optional<std::int64_t> open_batch;
  for (std::unique_ptr<Ticket>& each : strand) {
    if (each->batch != open_batch.value_or(each->batch)) break;
    if (!each->outcome->has_ended()) {
      open_batch = each->batch;
      continue;
    }
    each->outcome->publish();
    ++published_;
    visit.retired.push_back(std::move(each));
  }
  std::erase(strand, nullptr);
  if (strand.empty()) strands_.erase(found);
  room_.notify_all();
}

bool JobTable::drop_if_doomed(Ticket& ticket, Visit& visit) {
  const auto failed = std::ranges::find_if(ticket.after, &Outcome::has_failed);
  if (failed == ticket.after.end() && !fault_) return false;
  const std::string name = "job " + std::to_string(ticket.serial());
  std::string cause = fault_ ? name + ", which failed: " + *fault_ : (*failed)->cause();
  std::exception_ptr error = std::make_exception_ptr(
      Error(fault_ ? *fault_ : "job queue: " + name + " did not run, as it depends on " + cause));
  leave_waiting(ticket);
  retire(ticket, std::move(error), std::move(cause), visit);
  return true;
}

// A job comes only after older ones, so one sweep finds whole chains.
void JobTable::drop_doomed(Visit& visit) {
  for (std::size_t index = 0; index < waiting_.size();) {
    if (!drop_if_doomed(*waiting_[index], visit)) ++index;
  }
}

}  // namespace headrace::flow::jobs
