#include "device/cuda/cuda_kernel.hpp"

#include <fmt/core.h>

#include <utility>

#include <headrace/error.hpp>

namespace headrace::device::cuda {

CudaKernel::CudaKernel(const Context& context, const std::string& cubin, SharedLimits limits)
    : context_(context) {
  const Driver& driver = *context.driver;
  const CurrentContext current(context);
  const RelaxedCapture relaxed(driver);
  CUmod_st* loaded = nullptr;
  call(driver, &Driver::cuModuleLoadData, &loaded, cubin.data());
  call(driver, &Driver::cuModuleGetFunction, &function_, loaded, codegen::kEntryPoint);
  int static_bytes = 0;
  call(driver, &Driver::cuFuncGetAttribute, &static_bytes, kFunctionStaticSharedBytes, function_);
  call(driver, &Driver::cuFuncGetAttribute, &registers_, kFunctionRegisters, function_);
  call(driver, &Driver::cuFuncGetAttribute, &local_bytes_, kFunctionLocalBytes, function_);
  dynamic_limits_ = {limits.ordinary - static_bytes, limits.most - static_bytes};
}

int CudaKernel::resident_blocks(int threads, std::size_t scratch_bytes) const {
  if (std::cmp_greater(scratch_bytes, dynamic_limits_.most)) return 0;
  CUfunc_st* function = function_for(scratch_bytes);
  const CurrentContext current(context_);
  int blocks = 0;
  call(*context_.driver, &Driver::cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
       threads, scratch_bytes);
  return blocks;
}

CUfunc_st* CudaKernel::function_for(std::size_t shared_bytes) const {
  if (std::cmp_less_equal(shared_bytes, dynamic_limits_.ordinary)) return function_;
  if (std::cmp_greater(shared_bytes, dynamic_limits_.most)) {
    throw Error(fmt::format("a launch asks for {} bytes of shared memory; the GPU allows {}",
                            shared_bytes, dynamic_limits_.most));
  }
  std::call_once(limit_raised_, [&] {
    const CurrentContext current(context_);
    call(*context_.driver, &Driver::cuFuncSetAttribute, function_, kFunctionSharedLimit,
         dynamic_limits_.most);
  });
  return function_;
}

}  // namespace headrace::device::cuda
