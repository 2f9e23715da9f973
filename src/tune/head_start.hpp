#pragma once

#include <functional>
#include <future>
#include <stop_token>
#include <vector>

#include "tune/proposer.hpp"

namespace headrace::tuning {

/// Compiles the first candidates on the cores that the default plan's own compile leaves idle.
class HeadStart {
 public:
  /// Nothing is started that might not end within `seconds`.
  HeadStart(const TuningProblem& problem, int cores, double seconds,
            const std::function<void(const plan::Plan&)>& compile);

  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;
  ~HeadStart() { cancellation_.request_stop(); }

  const std::vector<Attempt>& attempts() const { return attempts_; }
  void wait() { compiles_.clear(); }
  void cancel() { cancellation_.request_stop(); }

 private:
  Proposer proposer_;
  std::vector<Attempt> attempts_;
  std::stop_source cancellation_;
  std::vector<std::future<void>> compiles_;
};

}  // namespace headrace::tuning
