#pragma once

#include <memory>

#include "device/backend.hpp"
#include "device/cuda/driver.hpp"

namespace headrace::device::cuda {

/// Launches `CudaKernel`s of the same context.
std::unique_ptr<Queue> make_cuda_queue(const Context& context);

}  // namespace headrace::device::cuda
