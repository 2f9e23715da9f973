// Runs the whole plan on some frames at a time, or on all at once.
#pragma once

#include <memory>
#include <span>

#include "execute/dispatch.hpp"
#include "transfer/engine.hpp"

namespace headrace::execute {

/// The memory holds the temporaries, then the copies that all chunks use, then the ring.
struct FrameCut {
  /// In a chunk.
  std::int64_t frames = 0;
  int slots = 1;
  /// For that many frames.
  std::shared_ptr<const MemoryPlan> temporaries{};
  std::int64_t slot_bytes = 0;
  std::int64_t bytes = 0;
};

/// Allocates nothing if one chunk takes every frame.
FrameCut cut_frames(const graph::Graph& graph, const std::shared_ptr<const Prepared>& prepared,
                    const graph::Sizes& sizes, std::span<const Bound> bound, std::int64_t frames,
                    int slots);

/// `dispatcher` has begun.
void run_frames(const FrameCut& cut, std::int64_t all_frames, std::span<const Bound> bound,
                std::byte* memory, Dispatcher& dispatcher, transfer::Engine& engine);

}  // namespace headrace::execute
