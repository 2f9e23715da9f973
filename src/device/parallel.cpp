#include "device/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

namespace headrace::device {

void parallel_ranges(std::int64_t count,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  if (count <= 1) {
    body(0, count);
    return;
  }
  using Range = tbb::blocked_range<std::int64_t>;
  tbb::this_task_arena::isolate([&] {
    // Isolated, so that cancelling a caller's own task group cannot leave part of this undone.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(
        Range(0, count), [&](const Range& range) { body(range.begin(), range.end()); }, context);
  });
}

void parallel_tasks(std::int64_t count, const TaskBody& start, const TaskBody& body) {
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::task_group group(context);
    Spawn spawn;
    spawn = [&](std::int64_t task) { group.run([&, task] { body(task, spawn); }); };
    group.run_and_wait([&] {
      tbb::parallel_for(std::int64_t{0}, count, [&](std::int64_t number) { start(number, spawn); });
    });
  });
}

int worker_threads() { return tbb::info::default_concurrency(); }

}  // namespace headrace::device
