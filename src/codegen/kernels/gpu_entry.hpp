// The entry point of a GPU kernel, which runs the glue's `Kernel`.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"

#define HEADRACE_GPU_ENTRY(threads, ...)                                             \
  HEADRACE_KERNEL(::headrace::kernels::Kernel::Arguments, threads, __VA_ARGS__) {    \
    ::headrace::kernels::run_block<::headrace::kernels::Kernel, threads>(arguments); \
  }

namespace headrace::kernels {

/// A persistent kernel traces its tasks instead.
template <class Arguments>
TraceRecord* block_records(const Arguments& arguments) {
  if constexpr (requires { arguments.header; }) return arguments.header.trace;
  if constexpr (requires { arguments.trace; }) return arguments.trace;
  return nullptr;
}

template <class Kernel, int Threads>
void run_block(const typename Kernel::Arguments& arguments) {
  if (block_records(arguments) != nullptr && simt::thread_index() == 0) {
    simt::await_earlier_launch();
    block_records(arguments)[simt::block_index()] = {
        simt::nanoseconds(), 0, 0, 0, 0, simt::sm_index(), simt::block_index()};
  }
  Kernel::template run<GpuMemory, Threads>(arguments, {simt::block_index(), simt::block_count()},
                                           simt::shared_memory());
  if (block_records(arguments) == nullptr) return;
  simt::barrier();
  if (simt::thread_index() == 0)
    block_records(arguments)[simt::block_index()].end = simt::nanoseconds();
}

}  // namespace headrace::kernels
