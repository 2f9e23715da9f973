// Several groups in one kernel: a block takes one frame through them all, so that small stages do
// not cost a launch each. Which groups run, and in what order, is a launch argument.
#pragma once

#include "codegen/kernels/collect.hpp"
#include "codegen/kernels/gpu_rest.hpp"
#include "codegen/kernels/gpu_run.hpp"

namespace headrace::kernels {

/// A small direct group in the least code and the fewest turns: one element a thread, edges tested.
template <class Group, class... Stored>
struct GpuSmall {
  using Arguments = typename Group::Arguments;

  template <class Memory, int Threads>
  static void run(const Arguments& arguments, const Box& box, Worker worker, char* /*scratch*/) {
    if (sizeof...(Stored) > 0 || !is_usual<Group>(arguments.header))
      return compute_rest<Group, Memory, Threads, Stored...>(arguments, box, corner_of(box),
                                                             worker);
    const auto elements = static_cast<unsigned>(volume(arguments.header.extent));
    HEADRACE_NO_UNROLL
    for (unsigned number = simt::thread_index(); number < elements; number += Threads) {
      compute_elements<Group, Usual<Group, Memory>, 1, Known::dense>(
          arguments,
          point_in_frame<Group::kRank>(number, arguments.header.extent, box.first_frame));
    }
  }
};

template <class... Runner>
struct GpuChain {
  using Arguments = ChainArguments;

  template <class Memory, int Threads>
  static void run(const Arguments& chain, Worker worker, char* scratch) {
    // Indexed at run time, a launch's arguments are slow to read where they lie.
    using Unit = simt::WordOf<16>::Type;
    for (int i = simt::thread_index(); i * 16 < chain.offset[chain.links]; i += Threads) {
      reinterpret_cast<Unit*>(scratch)[i] = reinterpret_cast<const Unit*>(&chain.bytes)[i];
    }
    simt::barrier();
    Memory::await_earlier_launch();
    HEADRACE_NO_UNROLL
    for (int link = 0; link < chain.links; ++link) {
      for_each(Sequence<sizeof...(Runner)>{}, [&]<int Part>(Constant<Part>) {
        using Own = typename TypeAt<Part, Tuple<Named<Runner>...>>::Type;
        if (chain.part[link] != Part) return;
        run_link<Own, Memory, Threads>(
            *reinterpret_cast<const typename Own::Arguments*>(scratch + chain.offset[link]),
            worker.index, scratch + ChainArguments::kBytes);
      });
      simt::barrier();
    }
  }

 private:
  template <class Own, class Memory, int Threads>
  static void run_link(const typename Own::Arguments& arguments, unsigned frame, char* scratch) {
    Box box = arguments.header.box;
    box.first_frame += frame;
    box.end_frame = box.first_frame + 1;
    Own::template run<Memory, Threads>(arguments, box, {0, 1}, scratch);
  }
};

}  // namespace headrace::kernels
