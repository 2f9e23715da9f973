// Lets another thread see what a long call is doing.
#pragma once

#include <atomic>
#include <cstdint>

namespace headrace::device {

/// While it lives, this thread's runs keep it up to date.
class Status {
 public:
  enum class Phase { starting, planning, compiling, running };

  Status();
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status();

  /// Lasts for a scope. `total` counts the kernels that are compiled.
  class Scope {
   public:
    explicit Scope(Phase phase, std::int64_t total = 0);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Phase outer_ = Phase::starting;
  };
  /// Lasts while some of a run's work is done: `count` parts of `total`, after the `first`. One
  /// within another divides that.
  class Share {
   public:
    Share(std::int64_t first, std::int64_t count, std::int64_t total);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    double outer_begin_ = 0;
    double outer_width_ = 1;
  };
  /// Of the outermost loop.
  static void note_step(std::int64_t step, std::int64_t steps);

  std::atomic<Phase> phase = Phase::starting;
  std::atomic<std::int64_t> done = 0;
  std::atomic<std::int64_t> total = 0;
  /// What is done of a run that is cut into shares; else negative.
  std::atomic<double> fraction = -1;

 private:
  Status* outer_;
  // The innermost share.
  double begin_ = 0;
  double width_ = 1;
};

}  // namespace headrace::device
