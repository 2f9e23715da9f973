// Who in a network waits for whom.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "flow/steps/failure.hpp"

namespace headrace::flow {

/// A blocked process waits for exactly one other, the far end of a buffer. So a deadlock is a
/// circle of waits, and the process that would close it sees that, whatever the rest are doing.
class WaitGraph {
 public:
  using Lock = std::unique_lock<std::mutex>;

  struct Party;
  struct Wait {
    const Party* peer;
    const void* buffer;
    std::string_view array;
    detail::Access access;
  };
  struct Party {
    std::string name;
    std::optional<Wait> wait{};
    std::condition_variable woken{};
  };

  explicit WaitGraph(const std::stop_token& stop) : failure_(stop, [this] { wake_all(); }) {}

  Party& join(std::string name);
  Failure& failure() { return failure_; }

  /// One lock guards every buffer's state.
  Lock lock() { return Lock(mutex_); }
  /// Returns when the buffer has changed. Throws `Cancelled` after a failure, a deadlock included.
  void wait(Lock& lock, Party& party, const Wait& wait);
  /// Under the lock, after each change to a buffer that the party may be waiting on.
  static void wake(Party& party, const void* buffer);

 private:
  void wake_all();

  std::mutex mutex_;
  std::deque<Party> parties_;
  Failure failure_;  // last, as a stop may wake at once
};

}  // namespace headrace::flow
