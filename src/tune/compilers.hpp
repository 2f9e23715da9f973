// Compiles plans side by side while others are timed.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <stop_token>
#include <vector>

#include "tune/trial_runner.hpp"

namespace headrace::tuning {

class Compilers {
 public:
  struct Job {
    plan::Plan plan;
    /// See `Candidate`; 0 if its kernels are known to be there.
    double bulk;
    /// Called by `serve`, if the plan compiled.
    std::function<void()> then;
    bool exact = false;
  };

  /// If `share_device`, compilers and kernels run on the same cores, and so take turns.
  Compilers(Trials& trials, TrialRunner& trial_runner, int cores, bool share_device);
  Compilers(const Compilers&) = delete;
  Compilers& operator=(const Compilers&) = delete;
  ~Compilers() { cancel(); }

  /// With no jobs, and what these have learnt of the time that a compile takes.
  std::unique_ptr<Compilers> another() const;
  bool shares_device() const { return share_device_; }

  /// Whether a job that starts now will probably end in time to be tried.
  bool has_time_for(double bulk) const;
  void start(Job job);
  /// Calls `next` to start jobs while there is room and it returns true.
  void fill(const std::function<bool()>& next);
  /// Hands over one finished job. False if none is finished.
  bool serve();
  /// Calls `timing` and returns true, unless the device is busy compiling.
  bool on_free_device(const std::function<void()>& timing);
  bool is_idle() const { return running_.empty() && finished_.empty() && waiting_.empty(); }
  /// False if nothing is under way.
  bool wait_briefly();
  /// Waits until no compile keeps the device busy.
  void free_device();
  /// Gives up all jobs, for good, and frees the device.
  void cancel();

 private:
  struct Running {
    Job job;
    std::future<double> seconds;
  };

  void launch(Job job);
  void collect();

  Trials& trials_;
  TrialRunner& trial_runner_;
  const int cores_;
  const std::size_t slots_;
  const bool share_device_;
  /// Of the jobs so far, in rising order.
  std::vector<double> seconds_per_bulk_;
  std::deque<Job> waiting_;
  std::deque<Job> finished_;
  bool serving_ = false;
  std::stop_source cancellation_;
  std::list<Running> running_;
};

}  // namespace headrace::tuning
