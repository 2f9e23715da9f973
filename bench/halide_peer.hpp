// Runs the pipelines that halide/generate.cpp compiled.
#pragma once

#include <filesystem>
#include <vector>

#include "referee.hpp"
#include "workload.hpp"

namespace bench {

/// The files lib/PREFIXVERSION.so beside this program's folder, oldest first. Each holds one
/// release's runtime and pipelines.
std::vector<std::filesystem::path> halide_modules(const std::string& prefix = "halide-");

/// Halide on the workload's own arrays, replayed as a CUDA graph.
Contender halide_in_graph(const std::filesystem::path& module, const Workload& workload,
                          const hr::Device& device);

/// Halide on a workload in host memory. It keeps its copies on the GPU from run to run.
Contender halide_from_host(const std::filesystem::path& module, const Workload& workload);

}  // namespace bench
