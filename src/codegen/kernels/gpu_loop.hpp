// A chunked loop's text on a GPU: an iteration a thread.
#pragma once

#include "codegen/kernels/loop_body.hpp"
#include "codegen/kernels/simt.hpp"

#define HEADRACE_LOOP_ENTRY                                                       \
  HEADRACE_KERNEL(::headrace::kernels::Loop, ::headrace::kernels::kLoopThreads) { \
    ::headrace::kernels::GpuLoop::run(arguments);                                 \
  }

namespace headrace::kernels {

struct GpuLoop {
  static void raise(long* alarm, long value) { simt::atomic_max(alarm, value); }

  template <class Loop>
  static void run(const Loop& loop) {
    simt::await_earlier_launch();
    const Index threads = Index{simt::block_count()} * kLoopThreads;
    HEADRACE_NO_UNROLL
    for (Index place = Index{simt::block_index()} * kLoopThreads + simt::thread_index();
         place < loop.space.total; place += threads) {
      Index at[Loop::kIndices];
      // A division in 64 bits costs several times as much.
      if (loop.space.total <= Index{~0U}) {
        find_iteration<unsigned>(loop.space, place, at);
      } else {
        find_iteration<unsigned long>(loop.space, place, at);
      }
      loop(at);
    }
  }
};

}  // namespace headrace::kernels
