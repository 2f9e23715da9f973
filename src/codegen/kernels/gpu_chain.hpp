// Several groups in one kernel: a block takes one frame through them all, so that small stages do
// not cost a launch each. Which groups run, and in what order, is a launch argument.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"

namespace headrace::kernels {

template <class T>
struct Named {
  using Type = T;
};

template <class... Runner>
struct GpuChain {
  using Arguments = ChainArguments;

  template <class Memory, int Threads>
  static void run(const Arguments& chain, Worker worker, char* scratch) {
    Memory::await_earlier_launch();
    HEADRACE_NO_UNROLL
    for (int link = 0; link < chain.links; ++link) {
      for_each(Sequence<sizeof...(Runner)>{}, [&]<int Part>(Constant<Part>) {
        using Own = typename TypeAt<Part, Tuple<Named<Runner>...>>::Type;
        if (chain.part[link] != Part) return;
        run_link<Own, Memory, Threads>(
            *reinterpret_cast<const typename Own::Arguments*>(&chain.bytes[chain.offset[link]]),
            worker.index, scratch);
      });
      simt::barrier();
    }
  }

 private:
  /// Apart, the groups compile in the sum of their times; inlined, in far more.
  template <class Own, class Memory, int Threads>
  [[gnu::noinline]] static void run_link(const typename Own::Arguments& arguments, unsigned frame,
                                         char* scratch) {
    Box box = arguments.header.box;
    box.first_frame += frame;
    box.end_frame = box.first_frame + 1;
    Own::template run<Memory, Threads>(arguments, box, {0, 1}, scratch);
  }
};

}  // namespace headrace::kernels
