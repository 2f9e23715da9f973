#pragma once

#include <functional>
#include <string>

#include "row.hpp"
#include "workload.hpp"

namespace bench {

/// A row that sets Headrace against Halide on all of the CPU's threads. It needs no GPU.
Row cpu_row(const std::string& name, const std::function<Workload(const hr::Device&)>& set_up);

}  // namespace bench
