// All that the submitting threads and the proxies share: which jobs wait, which comes next, and
// what follows from a job's end.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>

#include "flow/jobs/forecast.hpp"

namespace headrace::flow::jobs {

/// Thread-safe. It owns the tickets, and lends each to the proxy that takes it, until its `end`.
class JobTable {
 public:
  /// No job waits while more than this many later ones start.
  static constexpr std::int64_t kMostOvertakes = 64;
  using Fits = std::function<bool(const Ticket&)>;

  JobTable(const std::vector<Station>& stations, flowshop::Method method, int capacity);

  /// Waits for room. The tickets are one batch of the calling thread.
  void admit(std::vector<std::unique_ptr<Ticket>> tickets);
  /// Lets `wait_and_take` give null once no job waits.
  void close();

  /// Changes whenever `take` might answer differently.
  std::int64_t version() const { return version_; }
  void wait_for_change(std::int64_t seen, double seconds);
  /// For an idle device.
  Ticket* wait_and_take(int device);
  /// The device's next job, if that may start now and fits.
  Ticket* take(int device, const Fits& fits);
  /// Of the next jobs that the device could take.
  std::int64_t waiting_bytes(int device);

  void note_launch(Ticket& ticket, double begin);
  /// The ticket has left its upload or its kernel.
  void note_progress(Ticket& ticket, double now);
  /// Without an error, it has left its download.
  void end(Ticket& ticket, double now, std::exception_ptr error);
  /// Fails every job that waits, and every later one.
  void fail(const std::string& message);

 private:
  using Lock = std::unique_lock<std::mutex>;
  /// Holds the lock. What it has retired is destroyed after that, since users' destructors run.
  struct Visit {
    explicit Visit(std::mutex& mutex);
    std::vector<std::unique_ptr<Ticket>> retired;
    Lock lock;
  };
  /// One thread's tickets that are not yet published, by serial.
  using Strand = std::vector<std::unique_ptr<Ticket>>;

  void add(std::unique_ptr<Ticket> owned, Visit& visit);
  void changed();
  void gather(Lock& lock);

  bool may_start(const Ticket& ticket, int device) const;
  bool has_fewest(const Ticket& ticket, int device) const;
  Ticket* choose(int device) const;
  Ticket* take(int device, const Fits& fits, Lock& lock);
  void leave_waiting(const Ticket& ticket);

  std::size_t window_for(int device) const;
  double price_of_plan(std::size_t jobs) const;
  bool wants_plan(int device) const;
  void plan(int device, Lock& lock);

  void leave_lane(Ticket& ticket, double now);
  void retire(Ticket& ticket, std::exception_ptr error, std::string cause, Visit& visit);
  /// Ends it if the device has failed, or a job that it comes after.
  bool drop_if_doomed(Ticket& ticket, Visit& visit);
  void drop_doomed(Visit& visit);

  const std::vector<Station>& stations_;
  const flowshop::Method method_;
  const std::int64_t capacity_;

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable room_;
  std::atomic<std::int64_t> version_ = 0;
  bool closed_ = false;
  std::optional<std::string> fault_;

  /// Submitters take turns, so that none waits for room for ever.
  std::int64_t turns_given_ = 0;
  std::int64_t turns_done_ = 0;
  std::int64_t admitted_ = 0;
  std::int64_t published_ = 0;
  std::int64_t started_ = 0;
  double latest_arrival_ = 0;

  std::map<std::thread::id, Strand> strands_;
  std::vector<Ticket*> waiting_;    // by serial
  std::vector<Ticket*> plan_;       // some of those
  std::vector<Ticket*> under_way_;  // by position
  std::vector<int> loads_;          // jobs under way, by device
  KernelTimes kernel_times_;

  bool planning_ = false;
  bool has_news_ = false;
  /// The work that has arrived, less what plans have been charged to it.
  double credit_seconds_ = 0;
  /// Of the latest plans, for each unit of `effort_for`.
  std::array<double, 2> plan_seconds_{};
};

}  // namespace headrace::flow::jobs
