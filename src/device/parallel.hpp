#pragma once

#include <cstdint>
#include <functional>

namespace headrace::device {

/// Calls `body(begin, end)` on ranges that cover [0, count), on oneTBB's threads. While it waits,
/// the caller takes up no unrelated task, so it may hold what such a task would wait for.
void parallel_ranges(std::int64_t count,
                     const std::function<void(std::int64_t, std::int64_t)>& body);

using Spawn = std::function<void(std::int64_t task)>;
using TaskBody = std::function<void(std::int64_t, const Spawn&)>;

/// The same for a graph: calls `start` on each of [0, count), and `body` on every task that either
/// spawns.
void parallel_tasks(std::int64_t count, const TaskBody& start, const TaskBody& body);

/// Calls `body` on this thread. What it gives to oneTBB runs on `worker_threads()` threads at most,
/// or on fewer if the caller's own arena has fewer.
void on_workers(const std::function<void()>& body);

/// As <headrace/threads.hpp> describes them. Throws if HEADRACE_THREADS is not a count.
int worker_threads();
void set_worker_threads(int count);

}  // namespace headrace::device
