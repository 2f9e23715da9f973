#include "transfer/lane_trace.hpp"

#include <algorithm>
#include <utility>

namespace headrace::transfer {

using device::Timeline;

void LaneTrace::uploading(const Transfer& transfer) {
  chunks_.push_back({Timeline::now(), &transfer});
}

void LaneTrace::computing() { chunk(computed_).compute_submitted = Timeline::now(); }

void LaneTrace::downloading(std::shared_ptr<device::Event> computed, const Transfer& transfer) {
  Chunk& own = chunk(computed_++);
  own.computed = std::move(computed);
  own.down = &transfer;
}

void LaneTrace::poll() {
  for (const int lane : {kUpload, kCompute, kDownload}) {
    while (end_span(lane)) {
    }
  }
}

bool LaneTrace::end_span(int lane) {
  Lane& own = lanes_[lane];
  const std::int64_t arrived = lane == kUpload ? lanes_[kDownload].ended + under_way()
                                               : std::min(lanes_[lane - 1].ended, computed_);
  if (own.ended == arrived) return false;
  Chunk& next = chunk(own.ended);
  const Transfer* transfer = lane == kUpload ? next.up : next.down;
  if (lane == kCompute ? !next.computed->reached()
                       : !transfer->settled() || !transfer->event()->reached())
    return false;

  device::Span span{
      {"Lanes", own.name},
      own.name,
      std::max({next.ready, own.free_since, lane == kCompute ? next.compute_submitted : 0}),
      Timeline::now(),
      {{"chunk", own.ended++}}};
  if (lane != kCompute) span.numbers.emplace_back("bytes", transfer->bytes());
  next.ready = own.free_since = span.end;
  timeline_.add(std::move(span));
  if (lane == kDownload) chunks_.pop_front();
  return true;
}

}  // namespace headrace::transfer
