#pragma once

#include <functional>
#include <future>
#include <vector>

#include "tune/proposer.hpp"

namespace headrace::tuning {

/// Compiles the first candidates on the cores that the default plan's own compile leaves idle.
class HeadStart {
 public:
  /// Nothing is started that might not end within `seconds`.
  HeadStart(const Problem& problem, int cores, double seconds,
            const std::function<void(const plan::Plan&)>& compile);

  const std::vector<Attempt>& attempts() const { return attempts_; }
  void wait() { compiles_.clear(); }

 private:
  Proposer proposer_;
  std::vector<Attempt> attempts_;
  std::vector<std::future<void>> compiles_;
};

}  // namespace headrace::tuning
