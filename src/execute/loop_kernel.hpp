// The text of a chunked loop, compiled and launched.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include <headrace/chunked_loop.hpp>

#include "codegen/kernels/loop_arguments.hpp"
#include "codegen/loop_source.hpp"
#include "device/backend.hpp"

namespace headrace::execute {

using LoopKernels = std::map<codegen::LoopSignature, std::shared_ptr<const device::Kernel>>;

/// Serves one run, whose text and arrays outlive it.
class LoopKernel {
 public:
  /// Checks the text's names, types and ranges, and compiles it unless it is `known`.
  LoopKernel(device::Backend& backend, LoopKernels& known, IndexRange range,
             const LoopArrays& arrays, const LoopText& text);

  /// In checked mode, the loop has to carry this after its own arrays.
  LoopArray alarm();
  void launch(device::Queue& queue, IndexRange chunk, std::span<const detail::LoopWindow> windows);
  /// Once the loop is complete: throws if checked mode saw a fault.
  void require_no_fault() const;

 private:
  const plan::Machine& machine_;
  const LoopArrays& arrays_;
  const LoopText& text_;
  const device::Kernel* kernel_ = nullptr;
  std::vector<std::byte> arguments_;
  kernels::LoopAlarm alarm_{};
};

}  // namespace headrace::execute
