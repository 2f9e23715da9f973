// What an optimising assembler may find out about the integers of a PTX module. It folds sums,
// unrolls loops and inlines calls, so each answer errs towards "it may".
#pragma once

#include <vector>

#include "device/cuda/ptx.hpp"

namespace headrace::device::cuda::ptx {

/// A flag for each register.
using RegisterSet = std::vector<bool>;

class ValueFlow {
 public:
  explicit ValueFlow(const Module& module);

  /// Those that may turn out to hold just minus another register.
  const RegisterSet& negations() const { return negations_; }
  /// `set`, and those that may turn out to be copies of its members.
  RegisterSet with_copies(RegisterSet set) const;
  /// `set`, and those of which its members may turn out to be copies.
  RegisterSet with_originals(RegisterSet set) const;

 private:
  std::vector<std::vector<Register>> copies_;
  std::vector<std::vector<Register>> originals_;
  RegisterSet negations_;
};

}  // namespace headrace::device::cuda::ptx
