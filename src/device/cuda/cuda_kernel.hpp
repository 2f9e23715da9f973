#pragma once

#include <cstddef>
#include <mutex>
#include <string>

#include "device/backend.hpp"
#include "device/cuda/driver.hpp"

namespace headrace::device::cuda {

/// A block's shared memory: what any kernel may have, and the most it may ask for.
struct SharedLimits {
  int ordinary;
  int most;
};

/// Its module stays loaded for good, so a graph may outlive it.
class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Context& context, const std::string& cubin, SharedLimits limits);

  int registers() const override { return registers_; }
  int local_bytes() const override { return local_bytes_; }
  int resident_blocks(int threads, std::size_t scratch_bytes) const override;

  /// The function, allowed that much dynamic shared memory if the GPU has it.
  CUfunc_st* function_for(std::size_t shared_bytes) const;

 private:
  Context context_;
  CUfunc_st* function_ = nullptr;
  int registers_ = 0;
  int local_bytes_ = 0;
  SharedLimits dynamic_limits_{};
  mutable std::once_flag limit_raised_;
};

}  // namespace headrace::device::cuda
