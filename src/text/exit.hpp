// The end of a process whose language leaves without joining its threads. Those that are within the
// library must get out first: they would outlive static objects, and leave compilers behind.
#pragma once

#include <stop_token>

namespace headrace::text {

/// While it lives, a thread is at work in the library.
class Activity {
 public:
  /// One that is not `stoppable` ignores `exit_token`, so it is not awaited.
  explicit Activity(bool stoppable = true);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

 private:
  bool stoppable_;
};

/// Stopped by `wind_down`. What the exiting thread begins after that gets a token that never stops.
std::stop_token exit_token();

/// Whether another thread has called `wind_down`.
bool is_left_behind();

/// Stops all activities, and waits up to 10 seconds for them. If one goes on, the process will end
/// without its static destructors.
void wind_down();

}  // namespace headrace::text
