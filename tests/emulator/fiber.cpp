#include "emulator/fiber.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

// The bare switch: boost::context::fiber tells AddressSanitizer of a switch only in its ucontext
// form, which makes a system call each time.
#include <boost/context/detail/fcontext.hpp>

#include <headrace/error.hpp>

// Null unless AddressSanitizer is linked.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace headrace::emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kStackBytes = std::size_t{1} << 20;
constexpr std::size_t kStackGuardBytes = std::size_t{64} << 10;
constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kStaggers = 1024;

void begin_switch(void** saved, const void* stack, std::size_t bytes) {
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(saved, stack, bytes);
}

void end_switch(void* saved, const void** stack, std::size_t* bytes) {
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(saved, stack, bytes);
}

char* map_stack() {
  void* stack = ::mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw OutOfMemory("emulator: cannot map a thread's stack");
  ::mprotect(stack, kStackGuardBytes, PROT_NONE);
  return static_cast<char*>(stack);
}

}  // namespace

Fiber::Fiber(void (*body)(), std::size_t stagger) : body_(body), stack_(map_stack()) {
  const std::size_t bytes = kStackBytes - stagger * 17 % kStaggers * kCacheLineBytes;
  own_context_ = context::make_fcontext(stack_ + bytes, bytes, [](context::transfer_t from) {
    auto* self = static_cast<Fiber*>(from.data);
    end_switch(nullptr, &self->caller_stack_, &self->caller_stack_bytes_);
    self->caller_context_ = from.fctx;
    while (true) self->body_();
  });
}

Fiber::~Fiber() {
  ASAN_UNPOISON_MEMORY_REGION(stack_, kStackBytes);
  ::munmap(stack_, kStackBytes);
}

void Fiber::resume() {
  void* saved = nullptr;
  begin_switch(&saved, stack_, kStackBytes);
  own_context_ = context::jump_fcontext(own_context_, this).fctx;
  end_switch(saved, nullptr, nullptr);
}

void Fiber::suspend() {
  void* saved = nullptr;
  begin_switch(&saved, caller_stack_, caller_stack_bytes_);
  caller_context_ = context::jump_fcontext(caller_context_, nullptr).fctx;
  end_switch(saved, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace headrace::emulator
