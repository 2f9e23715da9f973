#include "text/exit.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace headrace::text {
namespace {

constexpr std::chrono::seconds kMostExitWait{10};

struct Activities {
  std::atomic<int> stoppable = 0;
  std::atomic<int> others = 0;
  std::atomic<std::thread::id> exiting_thread;
  std::stop_source exit;
};

// A forked process has none of the threads, so it starts afresh.
Activities& activities() {
  static Activities* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] { current = new Activities; });
    return new Activities;
  }();
  return *current;
}

std::atomic<int>& activity_count(bool stoppable) {
  return stoppable ? activities().stoppable : activities().others;
}

}  // namespace

Activity::Activity(bool stoppable) : stoppable_(stoppable) { ++activity_count(stoppable_); }

Activity::~Activity() { --activity_count(stoppable_); }

std::stop_token exit_token() {
  const bool is_exiting = activities().exiting_thread == std::this_thread::get_id();
  return is_exiting ? std::stop_token() : activities().exit.get_token();
}

bool is_left_behind() {
  const std::thread::id exiting = activities().exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

void wind_down() {
  Activities& all = activities();
  all.exiting_thread = std::this_thread::get_id();
  all.exit.request_stop();
  const auto deadline = std::chrono::steady_clock::now() + kMostExitWait;
  while (all.stoppable > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (all.stoppable <= 0 && all.others <= 0) return;
  // Exit handlers run in the reverse order of their registration.
  ::on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
}

}  // namespace headrace::text
