// The text of a chunked loop, compiled and launched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <headrace/chunked_loop.hpp>

#include "device/backend.hpp"
#include "flow/kernels/loop_arguments.hpp"
#include "flow/loop_source.hpp"

namespace headrace::flow {

using LoopKernels = std::map<LoopSignature, std::shared_ptr<const device::Kernel>>;

/// Ranges for a text's inner indices. Each chunk runs a launch with each in turn.
using LoopPhases = std::vector<std::vector<IndexRange>>;

/// What the translator knows of a text that it wrote.
struct LoopAnalysis {
  /// Without any it has one, of the text's own ranges.
  LoopPhases phases{};
  /// A bit for each array that even a checked text need not check.
  std::uint64_t proven = 0;
  /// False where a periodic index past an end would mean other memory on the host.
  bool indices_wrap = true;
};

/// The arrays, and after them the total of each reduction.
LoopArrays with_totals(LoopArrays arrays, const LoopText& text);

/// Serves one run, whose text and arrays outlive it.
class LoopKernel {
 public:
  /// Checks the text's names, types and ranges, and compiles it unless it is `known`.
  LoopKernel(device::Backend& backend, LoopKernels& known, IndexRange range,
             const LoopArrays& arrays, const LoopText& text, const LoopAnalysis& analysis,
             std::optional<std::size_t> memory_limit);

  /// The loop has to carry these after `with_totals`: the blocks' shares, and the guards' error
  /// flag.
  LoopArrays own_arrays();
  void launch(device::Queue& queue, IndexRange chunk, std::span<const detail::LoopWindow> windows);
  /// Once the loop is complete: throws if a guard saw a fault.
  void require_no_fault() const;

 private:
  void launch_at_once(device::Queue& queue, IndexRange chunk, std::span<const IndexRange> inner);

  const plan::Machine& machine_;
  const LoopArrays& arrays_;
  const LoopText& text_;
  LoopPhases phases_;
  const device::Kernel* kernel_ = nullptr;
  std::vector<std::byte> arguments_;
  std::int64_t most_blocks_ = 0;
  std::size_t largest_total_ = 0;
  std::vector<std::vector<std::byte>> shares_;  // used only by the CPU
  kernels::LoopErrorFlag error_flag_{};
};

}  // namespace headrace::flow
