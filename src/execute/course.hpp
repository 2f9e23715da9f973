// Decides how a run's data reaches the device: whole, some frames at a time, or in chunks.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "execute/chunks/route.hpp"
#include "execute/frame_run.hpp"

namespace headrace::execute {

/// A run, as far as its course depends on it.
struct Occasion {
  const graph::Graph& graph;
  const std::shared_ptr<const Prepared>& prepared;
  /// A route refers to them, so they stay where they are.
  const graph::Sizes& sizes;
  std::span<const Bound> bound;
  device::Backend& backend;
  transfer::Engine& engine;
  std::optional<std::size_t> memory_limit;
  /// What the plan's parts hold besides, unless the run takes a route.
  std::int64_t part_bytes = 0;
};

class Course {
 public:
  /// Keeps the last choice if the occasion is like the last. Throws `OutOfMemory`, with the stage
  /// and a limit that would do, if nothing fits.
  void choose(const Occasion& occasion);

  /// Null if the run takes whole frames. Its groups are those of `Prepared::kernel_by_kernel`.
  const Route* route() const { return route_ ? &*route_ : nullptr; }
  const FrameCut& frames() const { return frames_; }
  /// The alarms come first in the memory, also before a route's passes.
  std::int64_t alarm_bytes() const { return alarm_bytes_; }
  std::int64_t bytes() const { return route_ ? alarm_bytes_ + route_->pass_bytes : frames_.bytes; }

 private:
  void decide(const Occasion& occasion, std::int64_t limit, const std::string& shortage);

  std::int64_t alarm_bytes_ = 0;
  FrameCut frames_;
  std::optional<Route> route_;
  // What the choice was made for.
  std::shared_ptr<const Prepared> prepared_;
  std::vector<std::int64_t> traits_;
  std::vector<std::int64_t> new_traits_;
};

}  // namespace headrace::execute
