#include <headrace/trace.hpp>

#include "device/timeline.hpp"

namespace headrace {

Trace::Trace() : timeline_(std::make_shared<device::Timeline>()) {}

std::string Trace::to_json() const { return timeline_->to_json(); }

}  // namespace headrace
