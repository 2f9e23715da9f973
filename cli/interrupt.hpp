// What SIGINT, SIGTERM and SIGHUP do to the command.
#pragma once

#include <csignal>

namespace cli {

/// The first thing in `main`. A signal still ends the process, but only after its compilers and
/// temporary files are gone. One that is ignored, as under nohup, stays so.
void handle_signals(int argc, char** argv);

/// While it lives, the first signal calls `handler` instead. A later SIGINT or SIGTERM ends the
/// process.
class InterruptTrap {
 public:
  enum Signals { kCtrlC, kAnySignal };

  InterruptTrap(Signals signals, void (*handler)());
  InterruptTrap(const InterruptTrap&) = delete;
  InterruptTrap& operator=(const InterruptTrap&) = delete;
  ~InterruptTrap();

 private:
  struct sigaction before_ {};
};

}  // namespace cli
