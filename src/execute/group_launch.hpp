// The arguments of one launch of a group.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "codegen/arguments.hpp"
#include "device/backend.hpp"
#include "transfer/array.hpp"

namespace headrace::execute {

class Report;

/// Where the fields are, by field.
struct Placement {
  std::span<const transfer::Array> arrays;
  /// The index in its field of each array's first element. Empty where all are whole.
  std::span<const graph::Extents> origins{};
};

/// What a launch computes.
struct Portion {
  graph::Box box;
  graph::Interval frames;
  std::int64_t step = 0;
  /// Of a collective, where it takes only some. A fold or a scan takes the lines of the box.
  std::optional<graph::Interval> shares{};
};

/// `origin` is the index, in a field of `extents`, of the array's first element.
kernels::Buffer kernel_buffer(const transfer::Array& array, const graph::Extents& origin,
                              const graph::Extents& extents);

/// Its vector keeps its capacity from launch to launch.
class GroupLaunch {
 public:
  /// For all later launches. Null if none has anything to report.
  void report_into(const Report* report) { report_ = report; }
  /// For all later launches, which then give each frame its own blocks. Null for all frames.
  void mask_frames(const std::byte* stopped) { stopped_ = reinterpret_cast<const char*>(stopped); }
  /// Finds the group's buffers, and makes its header.
  void place(const graph::Graph& graph, const plan::Fused& fused, const graph::Sizes& sizes,
             Placement placement, const Portion& portion);

  /// For a launch that takes only some of a run.
  void fill_machine(const plan::Machine& machine);
  /// For a launch that takes whole frames: gives a histogram no last, partly filled wave of blocks.
  void even_out_waves(const device::Kernel& kernel, const plan::Machine& machine);
  /// Calls `submit` for each launch of the group last placed. The first of two clears the result.
  template <class Submit>
  void for_each_launch(const plan::Machine& machine, Submit submit) {
    kernels::Header other{};
    if (fused_->kind().clears_first(fused_->on(*graph_, machine), *sizes_, header_, other)) {
      std::swap(header_, other);
      submit();
      header_ = other;
    }
    submit();
  }
  /// For another way to compute the group last placed.
  void switch_to(const plan::Fused& fused) {
    fused_ = &fused;
    header_.depth = fused.config.depth;
  }
  void trace_into(kernels::TraceRecord* records) { header_.trace = records; }
  void go_backwards(bool backwards) { header_.backwards = backwards; }

  const plan::Layout& layout() const { return fused_->layout; }
  /// Of the group last placed. At least 1. With a mask, or `by_frame`, each frame has as many.
  std::int64_t blocks(const plan::Machine& machine, bool by_frame = false) const;
  void append(std::vector<std::byte>& bytes, const codegen::ArgumentLayout& layout,
              std::span<const detail::Value* const> params) const;

 private:
  const graph::Graph* graph_ = nullptr;
  const plan::Fused* fused_ = nullptr;
  const graph::Sizes* sizes_ = nullptr;
  const Report* report_ = nullptr;
  const char* stopped_ = nullptr;
  kernels::Header header_{};
  std::vector<kernels::Buffer> buffers_;
};

}  // namespace headrace::execute
