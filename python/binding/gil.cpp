#include "gil.hpp"

#include <unistd.h>

#include <headrace/error.hpp>

namespace headrace::python {
namespace {

[[noreturn]] void sleep_for_good() {
  while (true) ::pause();
}

/// Calls a function of Python's C API, which throws nothing, so any unwinding is the thread's end.
/// Within a `noexcept` function the compiler could drop the guard.
template <class Function>
[[gnu::noinline]] void without_unwinding(Function function) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      if (!returned) sleep_for_good();
    }
  } guard;
  function();
  guard.returned = true;
}

// Python exits from its main thread, whose compilers should stay where Ctrl-C reaches them.
std::stop_token compile_cancellation() {
  thread_local const bool is_main = ::gettid() == ::getpid();
  return is_main ? std::stop_token() : text::exit_token();
}

}  // namespace

Unlocked::~Unlocked() {
  without_unwinding([&] { PyEval_RestoreThread(state_); });
}

Working::Working(bool stoppable)
    : activity_(std::in_place, stoppable), cancellation_(compile_cancellation()) {
  if (!text::is_left_behind()) return;
  activity_.reset();
  sleep_for_good();
}

// What stopped the work is no error to print.
Working::~Working() {
  activity_.reset();
  if (text::is_left_behind()) sleep_for_good();
}

Locked::Locked() {
  if (text::is_left_behind()) throw Error("Python is exiting");
  without_unwinding([&] { state_ = PyGILState_Ensure(); });
}

nb::object call_back(nb::handle function, nb::handle argument) {
  PyObject* result = nullptr;
  without_unwinding([&] { result = PyObject_CallOneArg(function.ptr(), argument.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// Another exit handler may join a thread that is in a run. So this acts once all have been called,
// which is when `atexit` drops their arguments. It also drops them uncalled, as in a forked worker.
void register_exit() {
  static bool called = false;
  const nb::capsule last(&called, [](void* /*called*/) noexcept {
    if (!called) return;
    const Unlocked unlocked;
    text::wind_down();
  });
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*last*/) { called = true; }), last);
}

}  // namespace headrace::python
