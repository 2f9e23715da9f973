// The errors for a functor that reads what it did not declare, in a kernel or in checked mode.
#pragma once

#include <cstdint>

#include "device/backend.hpp"
#include "graph/graph.hpp"

namespace headrace::execute {

bool is_declared(const graph::Read& read, const graph::Extents& offsets);

[[noreturn]] void refuse_read(const graph::Graph& graph, const graph::Stage& stage,
                              const graph::Read& read, const graph::Extents& offsets);
[[noreturn]] void refuse_axis(const graph::Graph& graph, const graph::Stage& stage,
                              std::int64_t axis);
/// `report` is what a kernel left in the graph's last flag.
[[noreturn]] void refuse_reported(const graph::Graph& graph, std::int64_t report);

/// False if the compiler has proved every read of the kernel to be in range.
bool may_stray(const device::Kernel& kernel);

}  // namespace headrace::execute
