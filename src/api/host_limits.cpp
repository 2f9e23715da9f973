#include <headrace/host_memory.hpp>
#include <headrace/threads.hpp>

#include "device/cgroup.hpp"
#include "device/parallel.hpp"

namespace headrace {

int thread_count() { return device::worker_threads(); }

void set_thread_count(int count) { device::set_worker_threads(count); }

std::size_t host_memory_bytes() { return device::host_memory_bytes(); }

}  // namespace headrace
