#include "tuning.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>

#include <fmt/core.h>

#include "command.hpp"
#include "interrupt.hpp"

namespace cli {

namespace {

std::atomic<bool> interrupted;

std::string standing(const headrace::Tuning& tuning) {
  return fmt::format("{} plans in {:.1f} s; {:.2f} times as fast as the default",
                     tuning.plans_timed, tuning.elapsed_seconds,
                     tuning.default_seconds / tuning.tuned_seconds);
}

/// One line that a terminal keeps up to date; elsewhere, a line now and then.
class TuningProgress {
 public:
  TuningProgress() = default;
  TuningProgress(const TuningProgress&) = delete;
  TuningProgress& operator=(const TuningProgress&) = delete;
  ~TuningProgress() {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

  void show(const headrace::Tuning& tuning) {
    if (tuning.elapsed_seconds < next_) return;
    next_ = tuning.elapsed_seconds + (on_terminal_ ? 0.1 : 10);
    const std::string line = "tuning: " + standing(tuning);
    on_terminal_ ? fmt::print(stderr, "\r\033[K{}", line) : tell(line);
  }

 private:
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  double next_ = 0;
};

}  // namespace

headrace::Tuning tune_aloud(const headrace::Program& program, const headrace::Bindings& inputs,
                            const headrace::Bindings& outputs, double seconds) {
  interrupted = false;
  const InterruptTrap trap(InterruptTrap::kCtrlC, [] { interrupted = true; });
  headrace::Tuning result = [&] {
    TuningProgress progress;
    const auto go_on = [&](const headrace::Tuning& so_far) {
      progress.show(so_far);
      return !interrupted;
    };
    return headrace::tune(program, inputs, outputs, {}, {seconds, go_on});
  }();
  for (const std::string& fault : result.faults) tell(fault);
  tell(fmt::format("{}: {}", interrupted ? "tuning interrupted" : "tuned", standing(result)));
  return result;
}

}  // namespace cli
