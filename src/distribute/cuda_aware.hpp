// What MPI needs before it is given a GPU's memory.
#pragma once

#include "device/backend.hpp"

namespace headrace::distribute {

/// Throws if MPI says that it was built without CUDA. It cannot say whether that is enabled.
void require_cuda_support();

/// Makes a GPU's context current on this thread for a scope. UCX's calls of CUDA need one.
class BoundContext {
 public:
  explicit BoundContext(const device::Backend& gpu);
  BoundContext(const BoundContext&) = delete;
  BoundContext& operator=(const BoundContext&) = delete;
  ~BoundContext();
};

}  // namespace headrace::distribute
