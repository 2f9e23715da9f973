#pragma once

#include <cstddef>

namespace headrace {

/// The machine's memory, or the process's cgroup limit if that is less.
std::size_t host_memory_bytes();

}  // namespace headrace
