// The first thing that went wrong in a run, which stops the rest.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <utility>

#include <headrace/steps.hpp>

namespace headrace::flow {

/// Thread-safe.
class Failure {
 public:
  /// A stop is recorded as `Cancelled`. `wake` is called after the first record, on its thread.
  explicit Failure(const std::stop_token& stop, std::function<void()> wake = {})
      : stop_(stop), wake_(std::move(wake)), on_stop_(stop, [this] { record_any_stop(); }) {}

  /// It asks the token too, since a user's callback may end a source before ours has its turn.
  bool happened() const { return recorded_ || stop_.stop_requested(); }

  void record(std::exception_ptr error) {
    std::call_once(once_, [&] {
      first_ = std::move(error);
      recorded_ = true;
      if (wake_) wake_();
    });
  }

  /// Does the work unless something has failed, and records what it throws.
  template <class Work>
  void guard(const Work& work) {
    record_any_stop();
    if (recorded_) return;
    try {
      work();
    } catch (...) {
      record_any_stop();  // the cause, if a source throws on being closed
      record(std::current_exception());
    }
  }

  /// For those who learn of it second-hand.
  void cancel_if_happened() const {
    if (happened()) throw Cancelled("the run has stopped");
  }
  /// For the run's caller.
  void rethrow_if_happened() {
    record_any_stop();
    if (recorded_) std::rethrow_exception(first_);
  }

 private:
  void record_any_stop() {
    if (!recorded_ && stop_.stop_requested())
      record(std::make_exception_ptr(Cancelled("the run was cancelled")));
  }

  std::stop_token stop_;
  std::once_flag once_;
  std::exception_ptr first_;
  std::atomic<bool> recorded_ = false;
  std::function<void()> wake_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace headrace::flow
