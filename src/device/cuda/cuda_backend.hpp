// Each function throws, with the reason, if there is no driver or no such GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "device/backend.hpp"
#include "device/cuda/cuda_kernel.hpp"
#include "device/cuda/nvrtc.hpp"

namespace headrace::device::cuda {

struct Gpu {
  int index;
  int handle;
  std::string model;
  int architecture;    // 90 for sm_90
  int driver_version;  // 13000 for CUDA 13.0
  std::size_t memory_bytes;
  /// Of the memory bus; 0 if the driver does not tell.
  double peak_bytes_per_second;
  SharedLimits shared;
  plan::Machine machine;
};

int gpu_count();

/// Makes no context, which would take time and GPU memory.
Gpu inspect_gpu(int index);

/// Throws if the GPU is too old, or no NVRTC suits both it and its driver.
NvrtcCompiler compiler_for(const Gpu& gpu);

std::shared_ptr<Backend> make_backend(int index);

/// For a thread of our own that calls users' functions: from now on their CUDA calls go to this
/// backend's GPU. Does nothing for a backend of another kind.
void bind_thread(const Backend& backend);

}  // namespace headrace::device::cuda
