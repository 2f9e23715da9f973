#include "text/progress.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

namespace headrace::text {
namespace {

std::string bar_of(double fraction) {
  constexpr int kWidth = 25;
  return fmt::format("[{:<{}}] {:3} %", std::string(static_cast<int>(fraction * kWidth), '#'),
                     kWidth, static_cast<int>(fraction * 100));
}

}  // namespace

/// One thread looks in now and then, so a short call pays for no wake-up.
class Progress::Painter {
 public:
  static Painter& instance() {
    static Painter* painter = new Painter;
    // A forked process has no thread, and its mutex may be locked.
    [[maybe_unused]] static const int kOnce =
        ::pthread_atfork(nullptr, nullptr, [] { painter = new Painter; });
    return *painter;
  }

  void offer(Progress& call) {
    const std::scoped_lock lock(mutex_);
    if (shown_ != nullptr) return;
    if (!std::exchange(is_started_, true)) std::thread(&Painter::paint, this).detach();
    call.status_.emplace();
    call.start_ = std::chrono::steady_clock::now();
    shown_ = &call;
  }

  void withdraw() {
    const std::scoped_lock lock(mutex_);
    shown_ = nullptr;
    if (width_ > 0) overwrite("");
  }

 private:
  static constexpr std::chrono::seconds kSilence{1};
  static constexpr std::chrono::milliseconds kPeriod{100};

  [[noreturn]] void paint() {
    while (true) {
      std::this_thread::sleep_for(kPeriod);
      const std::scoped_lock lock(mutex_);
      if (shown_ != nullptr && std::chrono::steady_clock::now() > shown_->start_ + kSilence)
        overwrite(shown_->line());
    }
  }

  /// Leaves the cursor at the line's start.
  void overwrite(const std::string& line) {
    const std::string text = fmt::format("\r{:<{}}\r", line, std::exchange(width_, line.size()));
    std::ignore = ::write(STDERR_FILENO, text.data(), text.size());
  }

  std::mutex mutex_;
  const Progress* shown_ = nullptr;
  std::size_t width_ = 0;
  bool is_started_ = false;
};

Progress::Progress(const Display& display) : display_(display) {
  if (display.is_shown) Painter::instance().offer(*this);
}

Progress::~Progress() {
  if (status_) Painter::instance().withdraw();
}

std::string Progress::line() const {
  using enum device::Status::Phase;
  const std::int64_t total = status_->total;
  std::string doing = "running";
  switch (status_->phase.load()) {
    case starting:
      doing = "tracing";
      break;
    case planning:
      doing = "planning";
      break;
    case compiling:
      doing = fmt::format("compiling {} kernel{}", total, total == 1 ? "" : "s");
      break;
    case running:
      if (total > 0) doing += fmt::format(" step {} of {}", status_->done.load(), total);
      if (const double fraction = status_->fraction; fraction >= 0) doing = bar_of(fraction);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  return fmt::format("headrace: {:.24}: {}, {:.0f} s", display_.name, doing, taken.count());
}

}  // namespace headrace::text
