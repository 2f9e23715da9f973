// What kernels report by flag: an emit past its capacity, a recorded point outside its field, a
// read outside its window.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/backend.hpp"
#include "graph/graph.hpp"

namespace headrace::execute {

/// Throws if any of `values`, one for each of `graph.flags` and then a stray read's report, is
/// raised.
void throw_if_flagged(const graph::Graph& graph, std::span<const std::int64_t> values);

/// The end of a run that has error flags.
class FlaggedEvent final : public device::Event {
 public:
  FlaggedEvent(std::shared_ptr<const graph::Graph> graph, device::Backend& backend);

  /// Both go in the queue's order, so the event can serve again while a run nobody awaits goes on.
  void clear(device::Queue& queue, std::byte* error_flags) const;
  void fetch(device::Queue& queue, const std::byte* error_flags);

  /// Kernels write this word of the host themselves, so a run that is right pays no copy for it.
  std::int64_t* stray() const { return values() + graph_->flags.size(); }

  void wait() const override;
  bool reached() const override { return done_->reached(); }

 private:
  std::size_t bytes() const { return graph_->flags.size() * sizeof(std::int64_t); }
  std::int64_t* zeros() const { return static_cast<std::int64_t*>(pinned_.get()); }
  std::int64_t* values() const { return zeros() + graph_->flags.size(); }

  std::shared_ptr<const graph::Graph> graph_;
  std::shared_ptr<void> pinned_;
  std::shared_ptr<device::Event> done_;
};

/// A workspace's events. One that the caller still holds keeps its values.
class FlaggedEvents {
 public:
  /// One that nobody holds.
  std::shared_ptr<FlaggedEvent> take(const std::shared_ptr<const graph::Graph>& graph,
                                     device::Backend& backend);

 private:
  std::vector<std::shared_ptr<FlaggedEvent>> events_;
};

}  // namespace headrace::execute
