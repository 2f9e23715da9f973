#include "execute/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace headrace::execute {

using kernels::TraceRecord;

device::Span task_span(const PreparedPart& part, const TraceRecord& record) {
  const kernels::TaskNode& node = part.tasks.nodes[record.node];
  return {{},
          part.label_of(record.node),
          record.begin,
          record.end,
          {{"part", part.number},
           {"frame", record.frame},
           {"step", record.step},
           {"task", record.node - part.tasks.members[node.member].first_node}}};
}

Tracer::Tracer(device::Timeline& timeline, device::Backend& backend)
    : timeline_(timeline),
      memory_(backend.allocate(kMaxRecords * sizeof(TraceRecord), Memory::device)) {}

TraceRecord* Tracer::for_blocks(std::string name, std::int64_t step, std::int64_t blocks) {
  return take({std::move(name), nullptr, step, blocks});
}

TraceRecord* Tracer::for_tasks(const PreparedPart& part, std::int64_t tasks) {
  return take({{}, &part, 0, tasks});
}

TraceRecord* Tracer::take(Launch launch) {
  if (used_ + launch.records > std::min(kMaxRecords, timeline_.room())) {
    timeline_.count_dropped(launch.records);
    return nullptr;
  }
  TraceRecord* first = static_cast<TraceRecord*>(memory_.get()) + used_;
  used_ += launch.records;
  launches_.push_back(std::move(launch));
  return first;
}

void Tracer::collect(device::Queue& queue, std::optional<std::int64_t> ended) {
  queue.record()->wait();
  const std::int64_t last_end = ended.value_or(device::Timeline::now());
  if (used_ == 0) return;
  std::vector<TraceRecord> records(used_);
  queue.copy(records.data(), memory_.get(), records.size() * sizeof(TraceRecord));
  queue.record()->wait();

  // The GPU has a clock of its own.
  const std::int64_t shift = last_end - std::ranges::max(records, {}, &TraceRecord::end).end;
  const TraceRecord* record = records.data();
  for (const Launch& launch : launches_) {
    for (const TraceRecord* end = record + launch.records; record != end; ++record) {
      device::Span span =
          launch.part != nullptr
              ? task_span(*launch.part, *record)
              : device::Span{{}, launch.name, record->begin, record->end, {{"step", launch.step}}};
      span.track.group = fmt::format("SM {}", record->sm);
      if (launch.part != nullptr)
        span.track.row = fmt::format("part {}, block {}", launch.part->number, record->block);
      span.begin += shift;
      span.end += shift;
      timeline_.add(std::move(span));
    }
  }
  discard();
}

void Tracer::discard() {
  used_ = 0;
  launches_.clear();
}

}  // namespace headrace::execute
