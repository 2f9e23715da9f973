// Several groups in one kernel: a block takes one frame through them all, so that small stages do
// not cost a launch each. Which groups run, and in what order, is a launch argument.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"

namespace headrace::kernels {

template <int Threads, class... Runner>
struct GpuChain {
  using Arguments = ChainArguments;

  static void run(const Arguments& chain) {
    begin_trace(chain.trace);
    char* scratch = simt::shared_memory();
    // Indexed at run time, a launch's arguments are slow to read where they lie.
    for (int i = simt::thread_index(); i * 16 < chain.offset[chain.links]; i += Threads)
      reinterpret_cast<Word<16>*>(scratch)[i] = reinterpret_cast<const Word<16>*>(&chain.bytes)[i];
    simt::barrier();
    simt::await_earlier_launch();
    HEADRACE_NO_UNROLL
    for (int link = 0; link < chain.links; ++link) {
      int number = 0;
      ((chain.part[link] == number++ ? run_link<Runner>(scratch, chain.offset[link]) : void()),
       ...);
      simt::barrier();
    }
    end_trace(chain.trace);
  }

 private:
  template <class Own>
  static void run_link(char* scratch, int offset) {
    const auto& arguments = *reinterpret_cast<const typename Own::Given*>(scratch + offset);
    Box box = arguments.header.box;
    box.first_frame += simt::block_index();
    box.end_frame = box.first_frame + 1;
    Own::run(arguments, box, {0, 1}, scratch + ChainArguments::kBytes);
  }
};

}  // namespace headrace::kernels
