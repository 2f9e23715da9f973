#pragma once

#include <string>

#include "plan/machine.hpp"

namespace headrace::device::cpu {

struct Processor {
  std::string model;
  /// Differs between processors for which -march=native may give different code.
  std::string features;
  plan::Machine machine;
};

/// With as many cores as there are worker threads now.
const Processor& processor();

}  // namespace headrace::device::cpu
