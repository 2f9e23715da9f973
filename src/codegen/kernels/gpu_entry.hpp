// The entry point of a GPU kernel, which runs the glue's `Kernel`.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"

#define HEADRACE_GPU_ENTRY(threads, ...)                                               \
  HEADRACE_KERNEL(::headrace::kernels::Kernel::Arguments, threads, __VA_ARGS__) {      \
    ::headrace::kernels::Kernel::run<::headrace::kernels::GpuMemory, threads>(         \
        arguments, {::headrace::simt::block_index(), ::headrace::simt::block_count()}, \
        ::headrace::simt::shared_memory());                                            \
  }
