#pragma once
#include "emit/function.hpp"
namespace headrace::kinds {
using Write = void(emit::Function& f, const emit::Box& box, const emit::Worker& worker);
Write write_gpu_direct, write_cpu_direct, write_gpu_tile, write_cpu_tile, write_march,
    write_gpu_lines, write_cpu_lines, write_gpu_histogram, write_cpu_histogram, write_gpu_compact,
    write_cpu_compact, write_probe;
}  // namespace headrace::kinds
