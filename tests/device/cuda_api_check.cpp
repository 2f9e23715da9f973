// Compiles only if device/cuda/api.hpp agrees with CUDA's own headers.

// Ours comes first, as cuda.h renames functions by macro.
#include "device/cuda/api.hpp"

// clang-format off
#include <cuda.h>
#include <nvrtc.h>
// clang-format on

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace headrace::device::cuda {
namespace {

// CUDA's type as we declare it.
template <class T>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <>
struct Ours<const CUDA_KERNEL_NODE_PARAMS*> {
  using Type = const KernelNodeParams*;
};
template <>
struct Ours<CUDA_MEM_ALLOC_NODE_PARAMS*> {
  using Type = AllocationNodeParams*;
};
template <>
struct Ours<const CUgraphEdgeData*> {
  using Type = const EdgeData*;
};
template <>
struct Ours<const CUlaunchAttributeValue*> {
  using Type = const LaunchAttribute*;
};
template <>
struct Ours<const CUDA_MEMCPY2D*> {
  using Type = const Copy2D*;
};
template <>
struct Ours<const CUgraphEdgeData**> {
  using Type = const EdgeData**;
};
template <class T>
requires std::is_enum_v<T>
struct Ours<T*> {
  using Type = int*;
};
template <class Result, class... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = typename Ours<Result>::Type(typename Ours<Parameters>::Type...);
};

#define CHECK_CONSTANT(name, value, theirs) \
  static_assert((name) == static_cast<int>(theirs) && sizeof(decltype(theirs)) == sizeof(int));
HEADRACE_CUDA_CONSTANTS(CHECK_CONSTANT)

// `#name` is the name as written; as an argument of SPELL it has been through cuda.h's macros.
#define SPELL(symbol) #symbol
#define CHECK_FUNCTION(name, suffix, ...)                       \
  static_assert(std::string_view(#name suffix) == SPELL(name)); \
  static_assert(std::is_same_v<Ours<decltype(::name)>::Type, __VA_ARGS__>);
HEADRACE_DRIVER_FUNCTIONS(CHECK_FUNCTION)
HEADRACE_NVRTC_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_MEMBER(ours, theirs)                                                              \
  static_assert(offsetof(KernelNodeParams, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS, theirs)); \
  static_assert(                                                                                \
      std::is_same_v<decltype(KernelNodeParams::ours), decltype(CUDA_KERNEL_NODE_PARAMS::theirs)>)
static_assert(sizeof(KernelNodeParams) == sizeof(CUDA_KERNEL_NODE_PARAMS));
CHECK_MEMBER(function, func);
CHECK_MEMBER(grid_x, gridDimX);
CHECK_MEMBER(grid_y, gridDimY);
CHECK_MEMBER(grid_z, gridDimZ);
CHECK_MEMBER(block_x, blockDimX);
CHECK_MEMBER(block_y, blockDimY);
CHECK_MEMBER(block_z, blockDimZ);
CHECK_MEMBER(shared_bytes, sharedMemBytes);
CHECK_MEMBER(parameters, kernelParams);
CHECK_MEMBER(extra, extra);
CHECK_MEMBER(kernel, kern);
CHECK_MEMBER(context, ctx);
static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttributeValue) &&
              std::is_same_v<decltype(CUlaunchAttributeValue::cooperative), int>);
static_assert(sizeof(Copy2D) == sizeof(CUDA_MEMCPY2D) &&
              offsetof(CopySide, memory_type) == offsetof(CUDA_MEMCPY2D, srcMemoryType) &&
              offsetof(CopySide, address) == offsetof(CUDA_MEMCPY2D, srcDevice) &&
              offsetof(CopySide, pitch) == offsetof(CUDA_MEMCPY2D, srcPitch) &&
              offsetof(Copy2D, to.address) == offsetof(CUDA_MEMCPY2D, dstDevice) &&
              offsetof(Copy2D, height) == offsetof(CUDA_MEMCPY2D, Height));
static_assert(sizeof(AllocationNodeParams) == sizeof(CUDA_MEM_ALLOC_NODE_PARAMS) &&
              offsetof(AllocationNodeParams, bytes) ==
                  offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, bytesize) &&
              offsetof(AllocationNodeParams, address) ==
                  offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, dptr));
static_assert(sizeof(EdgeData) == sizeof(CUgraphEdgeData) &&
              offsetof(EdgeData, from_port) == offsetof(CUgraphEdgeData, from_port) &&
              offsetof(EdgeData, type) == offsetof(CUgraphEdgeData, type));

}  // namespace
}  // namespace headrace::device::cuda
