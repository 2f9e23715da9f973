#pragma once

#include <functional>
#include <string>

#include "row.hpp"
#include "workload.hpp"

namespace bench {

/// A row that sets Headrace against Halide, with the data on the GPU.
Row gpu_row(const std::string& name, const std::function<Workload(const hr::Device&)>& set_up);

}  // namespace bench
