#pragma once

namespace headrace {

/// The most threads that a run computes, copies and compiles on, the caller's among them. By
/// default it is HEADRACE_THREADS, or else what the process's CPU affinity and cgroup quota allow.
int thread_count();

/// For the whole process, from the next run on; 0 brings back the default. More than the CPUs that
/// the process may run on count as that many. Other users of oneTBB are not affected.
void set_thread_count(int count);

}  // namespace headrace
