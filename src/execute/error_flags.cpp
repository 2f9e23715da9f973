#include "execute/error_flags.hpp"

#include <algorithm>

#include "execute/stray_reads.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {

void throw_if_flagged(const graph::Graph& graph, std::span<const std::int64_t> values) {
  if (values.back() != 0) refuse_reported(graph, values.back());
  for (std::size_t index = 0; index < graph.flagged.size(); ++index) {
    const graph::Stage& stage = graph.stages[graph.flagged[index]];
    if (values[index] > 0 && stage.samples()) {
      fail("{}: point {} of {} lies outside {}", graph.label_of(stage), values[index] - 1,
           graph.fields[stage.aux].label, graph.fields[stage.domain].label);
    }
  }
  const auto most = std::ranges::max_element(values);
  if (*most == 0) return;
  const graph::Field& emit = graph.domain_of(graph.flagged[most - values.begin()]);
  throw CapacityExceeded(
      fmt::format("{} emits {} items, which is more than its capacity", emit.label, *most), *most);
}

FlaggedEvent::FlaggedEvent(std::shared_ptr<const graph::Graph> graph, device::Backend& backend)
    : graph_(std::move(graph)),
      pinned_(backend.allocate(2 * bytes() + sizeof(std::int64_t), Memory::pinned)) {
  std::fill(zeros(), values(), 0);
}

void FlaggedEvent::clear(device::Queue& queue, std::byte* error_flags) const {
  // A run that goes on unawaited may still report, and this one then does so for it.
  if (!done_ || done_->reached()) *stray() = 0;
  if (bytes() > 0) queue.copy(error_flags, zeros(), bytes());
}

void FlaggedEvent::fetch(device::Queue& queue, const std::byte* error_flags) {
  if (bytes() > 0) queue.copy(values(), error_flags, bytes());
  done_.reset();
  done_ = queue.record();
}

void FlaggedEvent::wait() const {
  done_->wait();
  throw_if_flagged(*graph_, {values(), graph_->flags.size() + 1});
}

std::shared_ptr<FlaggedEvent> FlaggedEvents::take(const std::shared_ptr<const graph::Graph>& graph,
                                                  device::Backend& backend) {
  for (const auto& event : events_) {
    if (event.use_count() == 1) return event;
  }
  return events_.emplace_back(std::make_shared<FlaggedEvent>(graph, backend));
}

}  // namespace headrace::execute
