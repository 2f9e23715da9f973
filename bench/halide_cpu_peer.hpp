// Runs the pipelines that halide/generate_cpu.cpp compiled.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "referee.hpp"
#include "workload.hpp"

namespace bench {

struct CpuPeer {
  std::string name;
  int steps_per_call;
  std::function<Contender()> enter;
};

/// Every schedule of the workload, by every release, that this processor has the instructions for.
std::vector<CpuPeer> halide_cpu_peers(const Workload& workload, const hr::Device& device);

}  // namespace bench
