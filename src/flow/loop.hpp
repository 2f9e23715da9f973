#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>

#include <headrace/chunked_loop.hpp>

#include "flow/chunk_work.hpp"
#include "flow/loop_kernel.hpp"
#include "transfer/engine.hpp"

namespace headrace::flow {

/// What stands behind a `ChunkedLoop`. Runs from several threads take turns.
class Loop {
 public:
  explicit Loop(std::shared_ptr<device::Backend> backend) : backend_(std::move(backend)) {}

  LoopReport run(IndexRange range, const LoopArrays& arrays, const LoopFunction& body,
                 const LoopOptions& options);
  LoopReport run(IndexRange range, const LoopArrays& arrays, const LoopText& body,
                 const LoopOptions& options, const LoopAnalysis& analysis = {});

 private:
  class SoleUse;

  LoopReport stream(Interval range, std::span<const SplitArray> arrays, const ChunkBody& body,
                    const LoopOptions& options);
  ChunkTuner plan(Interval range, std::span<const SplitArray> arrays, const LoopOptions& options);
  void prepare_lanes(std::span<const SplitArray> arrays);

  std::shared_ptr<device::Backend> backend_;
  std::mutex mutex_;
  std::atomic<std::thread::id> runner_;
  LoopKernels kernels_;
  std::optional<Trace> trace_;  // the engine's
  std::optional<transfer::Engine> engine_;
};

}  // namespace headrace::flow
