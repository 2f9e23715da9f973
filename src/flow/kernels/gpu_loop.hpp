// A chunked loop's text on a GPU: an iteration a thread.
#pragma once

#include "codegen/kernels/simt.hpp"
#include "flow/kernels/loop_body.hpp"
#include "flow/kernels/loop_lowered.hpp"

#define HEADRACE_LOOP_ENTRY                                                       \
  HEADRACE_KERNEL(::headrace::kernels::Loop, ::headrace::kernels::kLoopThreads) { \
    ::headrace::kernels::GpuLoop::run(arguments);                                 \
  }

namespace headrace::kernels {

struct GpuLoop {
  /// A barrier does not wait for threads that have exited.
  static void raise(long* error_flag, long value) {
    simt::atomic_max(error_flag, value);
#ifdef __CUDACC_RTC__
    asm volatile("exit;" ::: "memory");
#endif
  }

  template <class Loop>
  static void run(const Loop& loop) {
    simt::await_earlier_launch();
    const Index threads = Index{simt::block_count()} * kLoopThreads;
    auto totals = loop.identities();
    Index total = loop.space.total;
    if constexpr (Loop::kChecks) {
      if (*static_cast<const volatile long*>(loop.fault()) != 0) total = 0;
    }
    HEADRACE_NO_UNROLL
    for (Index place = Index{simt::block_index()} * kLoopThreads + simt::thread_index();
         place < total; place += threads) {
      Index at[Loop::kIndices];
      // A division in 64 bits costs several times as much.
      if (loop.space.total <= Index{~0U}) {
        find_iteration<unsigned>(loop.space, place, at);
      } else {
        find_iteration<unsigned long>(loop.space, place, at);
      }
      loop(at, totals, GpuLoop());
    }
    loop.for_each_share(totals, [&](const auto& share) { finish(loop.space, share); });
  }

  template <class Operator, class T>
  static void finish(const LoopSpace& space, const LoopShare<Operator, T>& share) {
    const int thread = simt::thread_index();
    share.gather(thread, kLoopThreads, space.shares);
    T* posted = reinterpret_cast<T*>(simt::shared_memory());
    for (int half = kLoopThreads / 2; half > 0; half /= 2) {
      if (thread >= half && thread < 2 * half) posted[thread] = share.own;
      simt::barrier();
      if (thread < half) share.own = share.combine(share.own, posted[thread + half]);
    }
    simt::barrier();  // the next reduction posts in the same memory
    if (thread == 0) share.hand_in(space, simt::block_index());
  }
};

}  // namespace headrace::kernels
