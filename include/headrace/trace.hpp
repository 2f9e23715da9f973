#pragma once

#include <memory>
#include <string>

namespace headrace {

namespace device {
class Timeline;
}

/// Gathers what happened when, in the runs of each program that has it in its `Options`. Copies
/// name the same trace.
class Trace {
 public:
  Trace();

  /// For Perfetto and chrome://tracing. docs/pipelining.md describes the rows.
  std::string to_json() const;

 private:
  friend device::Timeline* internals(const Trace& trace) { return trace.timeline_.get(); }
  std::shared_ptr<device::Timeline> timeline_;
};

}  // namespace headrace
