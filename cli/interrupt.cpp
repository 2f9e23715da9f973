#include "interrupt.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

namespace cli {

namespace {

using SignalClock = std::chrono::steady_clock;

struct Ending {
  int signal;
  std::string_view argument;
};
constexpr std::array<Ending, 3> kEndings{
    {{SIGINT, "--ended-by=INT"}, {SIGTERM, "--ended-by=TERM"}, {SIGHUP, "--ended-by=HUP"}}};

/// `timeout` signals the process and then its group, which is one request.
constexpr std::chrono::milliseconds kSignalEcho{200};
/// For children that are not the library's, and so may never end.
constexpr std::chrono::seconds kLongestTidying{2};

std::atomic<void (*)()> trap_handler;
std::atomic<InterruptTrap::Signals> trapped_signals;
std::atomic<SignalClock::time_point> trapped_at;

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // a container's first process gets no signal that it does not handle
}

// The library's watchdogs tidy up once their pipes close. Starting this program anew closes those
// and stops every other thread, yet leaves a parent that can wait for the end of it.
void end_tidily(int signal) {
  siginfo_t child{};
  if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // for the compilers' own children
    // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): each is a whole literal
    execl("/proc/self/exe", "headrace",
          std::ranges::find(kEndings, signal, &Ending::signal)->argument.data(), nullptr);
    // NOLINTEND(bugprone-suspicious-stringview-data-usage)
  }
  die_of(signal);
}

void await_children() {
  const auto limit = SignalClock::now() + kLongestTidying;
  while (waitpid(-1, nullptr, WNOHANG) >= 0 && SignalClock::now() < limit)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void on_signal(int signal) {
  const auto handler = trap_handler.load();
  if (handler == nullptr || (signal != SIGINT && trapped_signals == InterruptTrap::kCtrlC))
    return end_tidily(signal);
  const auto now = SignalClock::now();
  if (SignalClock::time_point first; trapped_at.compare_exchange_strong(first, now)) {
    handler();
  } else if (signal != SIGHUP && now - first > kSignalEcho) {
    end_tidily(signal);
  }
}

void catch_signal(int signal, struct sigaction* before = nullptr) {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const Ending& ending : kEndings) sigaddset(&action.sa_mask, ending.signal);
  sigaction(signal, &action, before);
}

}  // namespace

void handle_signals(int argc, char** argv) {
  for (const auto& [signal, argument] : kEndings) {
    if (argc == 2 && argv[1] == argument) {
      await_children();
      die_of(signal);
    }
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) catch_signal(signal);
  }
}

InterruptTrap::InterruptTrap(Signals signals, void (*handler)()) {
  trapped_at = SignalClock::time_point();
  trapped_signals = signals;
  trap_handler = handler;
  catch_signal(SIGINT, &before_);  // a script's background jobs start with it ignored
}

InterruptTrap::~InterruptTrap() {
  sigaction(SIGINT, &before_, nullptr);
  trap_handler = nullptr;
}

}  // namespace cli
