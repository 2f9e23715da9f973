// Walks a schedule and launches it kernel by kernel.
#pragma once

#include <cstddef>
#include <vector>

#include "execute/call.hpp"
#include "execute/prepared.hpp"

namespace headrace::execute {

/// Its vectors keep their capacity from run to run.
class Dispatcher {
 public:
  /// By field: the caller sets the inputs, the outputs and the temporaries.
  std::vector<transfer::Array> fields;
  /// By routine.
  std::vector<const device::Kernel*> kernels;

  void begin(const graph::Graph& graph, const Prepared& prepared, const Call& call,
             device::Queue& queue);
  void copy(graph::FieldId field, const transfer::Array& from, const transfer::Array& to);
  void run_all();

 private:
  void run_body(const std::vector<plan::Unit>& body, std::int64_t step);
  void run_loop(graph::LoopId id);
  void run_group(int group, std::int64_t step);
  void launch(int routine, const transfer::Array& domain, std::int64_t step);

  const graph::Graph* graph_ = nullptr;
  const Prepared* prepared_ = nullptr;
  const Call* call_ = nullptr;
  device::Queue* queue_ = nullptr;
  int unflushed_ = 0;
  std::vector<transfer::Array> spares_;
  std::vector<kernels::Buffer> buffers_;
  std::vector<std::byte> arguments_;
};

/// `origin` is the index, in a field of `extents`, of the array's first element.
kernels::Buffer kernel_buffer(const transfer::Array& array, const graph::Extents& origin,
                              const graph::Extents& extents);

}  // namespace headrace::execute
