#include "distribute/cuda_aware.hpp"

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "device/cuda/cuda_backend.hpp"
#include "device/cuda/driver.hpp"
#include "graph/fail.hpp"

namespace headrace::distribute {

void require_cuda_support() {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  if (MPIX_Query_cuda_support() == 0)
    fail("the option cuda_aware is set, but this MPI has no CUDA support");
#endif
}

BoundContext::BoundContext(const device::Backend& gpu) { device::cuda::bind_thread(gpu); }

BoundContext::~BoundContext() {
  CUctx_st* popped = nullptr;
  device::cuda::load_driver().cuCtxPopCurrent.address(&popped);
}

}  // namespace headrace::distribute
