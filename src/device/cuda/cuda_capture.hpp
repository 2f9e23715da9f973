// Launches that go into a graph of the caller's, and the memory that such a graph keeps.
#pragma once

#include <memory>

#include "device/backend.hpp"
#include "device/cuda/driver.hpp"

namespace headrace::device::cuda {

/// Null unless the stream is being captured.
std::unique_ptr<Capture> join_cuda_capture(const Context& context, CUstream_st* stream);

/// The driver ends a graph on a thread that may not call it. Memory that is freed there is only
/// abandoned, until some thread calls `free_abandoned_memory`.
void free_memory(const Context& context, void* address, Memory memory) noexcept;
void free_abandoned_memory() noexcept;

}  // namespace headrace::device::cuda
