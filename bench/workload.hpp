#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <headrace/pipeline.hpp>

#include "array.hpp"

namespace bench {

/// The values of the pipeline's parameter "steps", by which the first input advances.
struct Steps {
  std::int64_t timed;
  /// For a workload whose result may be blank after `timed` steps: a count to check as well.
  std::optional<std::int64_t> early{};
};

/// A pipeline of halide/generate.cpp. It takes the workload's inputs, then its outputs.
struct HalidePipeline {
  std::string name;
  int steps_per_call = 1;
  int max_registers = 64;  ///< Halide's own default
};

/// One job with its data, as Headrace and Halide each compute it.
struct Workload {
  hr::Pipeline pipeline;
  HalidePipeline halide;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::optional<Steps> steps{};
  /// The most by which two results may differ in an element.
  double tolerance = 0;
  /// Otherwise nothing may touch the GPU, as there may be none.
  bool uses_gpu = true;
};

}  // namespace bench
