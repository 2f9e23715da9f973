#pragma once

#include <span>

#include "execute/chunks/fitting.hpp"
#include "execute/dispatch.hpp"
#include "transfer/engine.hpp"

namespace headrace::execute {

/// What the passes of one run share.
struct PassContext {
  const graph::Graph& graph;
  const plan::Schedule& schedule;
  const graph::Sizes& sizes;
  /// It has begun.
  Dispatcher& dispatcher;
  transfer::Engine& engine;
  /// On the device: the room for a pass.
  std::byte* memory;
};

/// Takes one frame through a pass. `homes` has the sources and sinks, whole, by field.
void run_pass(const PassContext& context, const ChunkPass& pass, const Fit& fit,
              std::span<const transfer::Array> homes, std::int64_t step);

}  // namespace headrace::execute
