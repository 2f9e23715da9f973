#include "device/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>

#include "device/cgroup.hpp"
#include "device/system.hpp"
#include "graph/fail.hpp"

namespace headrace::device {
namespace {

std::atomic<int> chosen_threads = 0;

/// oneTBB starts no more threads than the affinity mask has CPUs.
int within_affinity(std::size_t threads) {
  return static_cast<int>(std::min<std::size_t>(threads, tbb::info::default_concurrency()));
}

int default_threads() {
  const std::string text = environment("HEADRACE_THREADS");
  if (text.empty()) return within_affinity(cgroup_limits().cpus.value_or(SIZE_MAX));
  std::size_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count == 0)
    fail("HEADRACE_THREADS is '{:.200}': expected a whole number from 1 up", text);
  return within_affinity(count);
}

void isolated_on_workers(const auto& body) {
  const auto isolated = [&] { tbb::this_task_arena::isolate(body); };
  on_workers(std::cref(isolated));
}

}  // namespace

void on_workers(const std::function<void()>& body) {
  const int threads = worker_threads();
  if (tbb::this_task_arena::max_concurrency() <= threads) return body();
  // Each caller has its own, as it has an implicit one: a shared arena that is full would hand
  // `body` to another thread.
  thread_local std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(threads, threads).first->second.execute(body);
}

void parallel_ranges(std::int64_t count,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  if (count <= 1) {
    body(0, count);
    return;
  }
  using Range = tbb::blocked_range<std::int64_t>;
  isolated_on_workers([&] {
    // Isolated, so that cancelling a caller's own task group cannot leave part of this undone.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(
        Range(0, count), [&](const Range& range) { body(range.begin(), range.end()); }, context);
  });
}

void parallel_tasks(std::int64_t count, const TaskBody& start, const TaskBody& body) {
  isolated_on_workers([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::task_group group(context);
    Spawn spawn;
    spawn = [&](std::int64_t task) { group.run([&, task] { body(task, spawn); }); };
    group.run_and_wait([&] {
      tbb::parallel_for(std::int64_t{0}, count, [&](std::int64_t number) { start(number, spawn); });
    });
  });
}

int worker_threads() {
  if (const int chosen = chosen_threads; chosen > 0) return chosen;
  static const int by_default = default_threads();
  return by_default;
}

void set_worker_threads(int count) {
  if (count < 0) fail("the thread count is {}: expected 1 or more, or 0 for the default", count);
  chosen_threads = within_affinity(count);
}

}  // namespace headrace::device
