#pragma once

#include "device/backend.hpp"

namespace headrace::execute {

/// Whether only the `wait` of the event that ends a run tells of a raised flag or a stalled part.
bool may_report(const device::Event& end);

}  // namespace headrace::execute
