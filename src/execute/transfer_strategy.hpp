// Decides how a run's data reaches the device: whole, some frames at a time, or in chunks.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "execute/chunks/out_of_core_plan.hpp"
#include "execute/frame_run.hpp"

namespace headrace::execute {

/// A run, as far as its transfer strategy depends on it.
struct RunContext {
  const graph::Graph& graph;
  const std::shared_ptr<const Prepared>& prepared;
  /// An out-of-core plan refers to them, so they stay where they are.
  const graph::Sizes& sizes;
  std::span<const Bound> bound;
  device::Backend& backend;
  transfer::Engine& engine;
  std::optional<std::size_t> memory_limit;
  /// What the plan's parts hold besides, unless the run takes an out-of-core plan.
  std::int64_t part_bytes = 0;
  std::span<const Window> windows{};
};

class TransferStrategy {
 public:
  /// Keeps the last choice if the context is like the last. Throws `OutOfMemory`, with the stage
  /// and a limit that would do, if nothing fits.
  void choose(const RunContext& context);

  /// Null if the run takes whole frames. Its groups are those of `Prepared::kernel_by_kernel`.
  const OutOfCorePlan* out_of_core() const { return out_of_core_ ? &*out_of_core_ : nullptr; }
  const FrameCut& frames() const { return frames_; }
  std::int64_t bytes() const { return out_of_core_ ? out_of_core_->pass_bytes : frames_.bytes; }
  /// What the run may take of the host's memory, and what of that is left for pages.
  std::int64_t host_bytes() const { return host_bytes_; }
  std::int64_t page_bytes() const { return page_bytes_; }

 private:
  void decide(const RunContext& context, std::int64_t limit, const std::string& shortage);
  bool fit_within(const RunContext& context, std::int64_t limit);

  FrameCut frames_;
  std::optional<OutOfCorePlan> out_of_core_;
  std::int64_t host_bytes_ = 0;
  std::int64_t page_bytes_ = 0;
  // What the choice was made for.
  std::shared_ptr<const Prepared> prepared_;
  std::vector<std::int64_t> traits_;
  std::vector<std::int64_t> new_traits_;
};

}  // namespace headrace::execute
