// Brings the records that GPU kernels keep of their blocks and tasks to a timeline.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/timeline.hpp"
#include "execute/tasks/prepared_part.hpp"

namespace headrace::execute {

/// With no track yet.
device::Span task_span(const PreparedPart& part, const kernels::TraceRecord& record);

class Tracer {
 public:
  /// Of one run.
  static constexpr std::int64_t kMaxRecords = 1 << 19;

  Tracer(device::Timeline& timeline, device::Backend& backend);

  /// Room for a record of each block of a launch, or of each task of a part; null if there is none.
  kernels::TraceRecord* for_blocks(std::string name, std::int64_t step, std::int64_t blocks);
  kernels::TraceRecord* for_tasks(const PreparedPart& part, std::int64_t tasks);

  /// Waits for the queue, and empties the records into the timeline. The last kernel has `ended` at
  /// that time, or else with the wait.
  void collect(device::Queue& queue, std::optional<std::int64_t> ended);
  void discard();

 private:
  struct Launch {
    std::string name;
    const PreparedPart* part;
    std::int64_t step;
    std::int64_t records;
  };
  kernels::TraceRecord* take(Launch launch);

  device::Timeline& timeline_;
  std::shared_ptr<void> memory_;
  std::int64_t used_ = 0;
  std::vector<Launch> launches_;
};

}  // namespace headrace::execute
