#include "execute/alarms.hpp"

#include <algorithm>

#include "execute/stray_reads.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {

void throw_if_alarmed(const graph::Graph& graph, std::span<const std::int64_t> values) {
  if (values.back() != 0) refuse_reported(graph, values.back());
  for (std::size_t index = 0; index < graph.alarmed.size(); ++index) {
    const graph::Stage& stage = graph.stages[graph.alarmed[index]];
    if (values[index] > 0 && stage.samples()) {
      fail("{}: point {} of {} lies outside {}", graph.label_of(stage), values[index] - 1,
           graph.fields[stage.aux].label, graph.fields[stage.domain].label);
    }
  }
  const auto most = std::ranges::max_element(values);
  if (*most == 0) return;
  const graph::Field& emit = graph.domain_of(graph.alarmed[most - values.begin()]);
  throw CapacityExceeded(
      fmt::format("{} emits {} items, which is more than its capacity", emit.label, *most), *most);
}

AlarmedEvent::AlarmedEvent(std::shared_ptr<const graph::Graph> graph, device::Backend& backend)
    : graph_(std::move(graph)), pinned_(backend.allocate(2 * bytes(), Memory::pinned)) {
  std::fill(zeros(), values(), 0);
}

void AlarmedEvent::clear(device::Queue& queue, std::byte* alarms) const {
  queue.copy(alarms, zeros(), bytes());
}

void AlarmedEvent::fetch(device::Queue& queue, const std::byte* alarms) {
  queue.copy(values(), alarms, bytes());
  done_.reset();
  done_ = queue.record();
}

void AlarmedEvent::wait() const {
  done_->wait();
  throw_if_alarmed(*graph_, {values(), graph_->flags.size()});
}

std::shared_ptr<AlarmedEvent> AlarmedEvents::take(const std::shared_ptr<const graph::Graph>& graph,
                                                  device::Backend& backend) {
  for (const auto& event : events_) {
    if (event.use_count() == 1) return event;
  }
  return events_.emplace_back(std::make_shared<AlarmedEvent>(graph, backend));
}

}  // namespace headrace::execute
