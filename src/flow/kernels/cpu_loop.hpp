// A chunked loop's text on a CPU: a block takes a stretch of the iterations, row by row.
#pragma once

#include <csetjmp>

#include "flow/kernels/loop_body.hpp"
#include "flow/kernels/loop_lowered.hpp"

#define HEADRACE_LOOP_ENTRY                                                                      \
  extern "C" void headrace_kernel(const void* arguments, long block, long blocks, void*) {       \
    ::headrace::kernels::CpuLoop::run(*static_cast<const ::headrace::kernels::Loop*>(arguments), \
                                      block, blocks);                                            \
  }

namespace headrace::kernels {

struct CpuLoop {
  std::jmp_buf& block_end;

  /// Not by an exception, which a `noexcept` function of the user's would make fatal.
  [[noreturn]] void raise(long* error_flag, long value) const {
    __atomic_store_n(error_flag, value, __ATOMIC_RELAXED);
    std::longjmp(block_end, 1);
  }

  template <class Loop>
  static void run(const Loop& loop, Index block, Index blocks) {
    std::jmp_buf block_end;
    if constexpr (Loop::kChecks) {
      if (__atomic_load_n(loop.fault(), __ATOMIC_RELAXED) != 0) return;
      if (setjmp(block_end) != 0) return;
    }
    CpuLoop{block_end}.run_block(loop, block, blocks);
  }

  // Apart, as a function that calls setjmp is hardly optimised.
  template <class Loop>
  [[gnu::flatten, gnu::noinline]] void run_block(const Loop& shared, Index block,
                                                 Index blocks) const {
    constexpr int kLast = Loop::kIndices - 1;
    const Loop loop = shared;  // no store can alias a local copy
    auto totals = loop.identities();
    const Index share = divide_up(loop.space.total, blocks);
    const Index end = lesser((block + 1) * share, loop.space.total);
    for (Index place = block * share; place < end;) {
      Index at[Loop::kIndices];
      find_iteration<unsigned long>(loop.space, place, at);
      const Index first = at[kLast];
      const Index length =
          lesser(loop.space.begin[kLast] + loop.space.count[kLast] - first, end - place);
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (Index step = 0; step < length; ++step) {
        at[kLast] = first + step;
        loop(at, totals, *this);
      }
      place += length;
    }
    loop.for_each_share(totals, [&](const auto& own) {
      own.gather(0, 1, loop.space.shares);
      own.hand_in(loop.space, block);
    });
  }
};

}  // namespace headrace::kernels
