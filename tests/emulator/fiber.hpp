#pragma once

#include <cstddef>

namespace headrace::emulator {

/// A stack that calls `body` over and over. It can be abandoned midway, without unwinding.
class Fiber {
 public:
  /// `stagger` shifts the stack, so that the stacks of many fibers use different cache sets.
  Fiber(void (*body)(), std::size_t stagger);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the fiber until it suspends.
  void resume();
  /// Called on the fiber.
  void suspend();

 private:
  void (*body_)();
  char* stack_;
  void* own_context_;
  void* caller_context_ = nullptr;
  // For AddressSanitizer.
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
};

}  // namespace headrace::emulator
