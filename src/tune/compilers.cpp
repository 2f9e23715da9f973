#include "tune/compilers.hpp"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "device/cancellation.hpp"
#include "tune/candidates.hpp"

namespace headrace::tuning {
namespace {

constexpr auto kBriefWait = std::chrono::milliseconds(5);
constexpr double kCautiousQuantile = 0.6;
constexpr double kRunsInTrial = 3;

}  // namespace

// On a GPU, one core is kept for timing.
Compilers::Compilers(Trials& trials, TrialRunner& trial_runner, int cores, bool share_device)
    : trials_(trials),
      trial_runner_(trial_runner),
      cores_(cores),
      slots_(std::max(share_device ? cores : cores - 1, 1)),
      share_device_(share_device) {}

std::unique_ptr<Compilers> Compilers::another() const {
  auto other = std::make_unique<Compilers>(trials_, trial_runner_, cores_, share_device_);
  other->seconds_per_bulk_ = seconds_per_bulk_;
  return other;
}

bool Compilers::has_time_for(double bulk) const {
  const auto rank =
      static_cast<std::size_t>(kCautiousQuantile * static_cast<double>(seconds_per_bulk_.size()));
  const double unit = seconds_per_bulk_.empty() ? kAssumedSecondsPerBulk : seconds_per_bulk_[rank];
  const auto ahead = static_cast<double>(finished_.size() + (share_device_ ? running_.size() : 0));
  return unit * bulk + kRunsInTrial * ahead * trial_runner_.best_seconds() <
         trial_runner_.seconds_left();
}

void Compilers::start(Job job) {
  if (share_device_ && serving_) return waiting_.push_back(std::move(job));
  launch(std::move(job));
}

void Compilers::launch(Job job) {
  Running& running = running_.emplace_back(Running{std::move(job), {}});
  running.seconds = std::async(std::launch::async, [this, &job = running.job] {
    const device::CancellationScope scope(cancellation_.get_token());
    const Clock::time_point began = Clock::now();
    if (job.exact) {
      trials_.compile_exact(job.plan);  // all its kernels are new, so it may take every core
    } else {
      tbb::task_arena(1).execute([&] { trials_.compile(job.plan); });
    }
    return seconds_since(began);
  });
}

void Compilers::collect() {
  for (auto running = running_.begin(); running != running_.end();) {
    if (running->seconds.wait_for(Clock::duration::zero()) != std::future_status::ready) {
      ++running;
      continue;
    }
    try {
      const double seconds = running->seconds.get();
      const Job& job = finished_.emplace_back(std::move(running->job));
      if (!job.exact && job.bulk > 0) {
        const double unit = seconds / job.bulk;
        seconds_per_bulk_.insert(std::ranges::upper_bound(seconds_per_bulk_, unit), unit);
      }
    } catch (...) {
      trial_runner_.report(running->job.plan, std::current_exception());
    }
    running = running_.erase(running);
  }
}

void Compilers::fill(const std::function<bool()>& next) {
  collect();
  // Choices made long before their timing would be made knowing less.
  const std::size_t most_pending = 2 * slots_;
  if (share_device_ && (serving_ || (running_.empty() && !finished_.empty()))) return;
  for (; !waiting_.empty(); waiting_.pop_front()) launch(std::move(waiting_.front()));
  while (running_.size() < slots_ && running_.size() + finished_.size() < most_pending && next()) {
  }
}

bool Compilers::serve() {
  collect();
  return !finished_.empty() && on_free_device([this] {
    const Job job = std::move(finished_.front());
    finished_.pop_front();
    job.then();
  });
}

bool Compilers::on_free_device(const std::function<void()>& timing) {
  if (share_device_ && !running_.empty()) return false;
  serving_ = true;
  timing();
  serving_ = false;
  return true;
}

bool Compilers::wait_briefly() {
  if (!running_.empty()) running_.front().seconds.wait_for(kBriefWait);
  return !is_idle();
}

void Compilers::free_device() {
  if (!share_device_) return;
  for (const Running& running : running_) running.seconds.wait();
}

void Compilers::cancel() {
  cancellation_.request_stop();
  free_device();
}

}  // namespace headrace::tuning
