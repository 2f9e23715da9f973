// The host's side of a group's launch arguments (kernels/arguments.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "codegen/kernels/arguments.hpp"
#include "plan/schedule.hpp"

namespace headrace::codegen {

class ArgumentLayout {
 public:
  /// Throws if a launch cannot carry that many bytes.
  ArgumentLayout(const graph::Graph& graph, const plan::Group& group);

  int value_bytes() const { return static_cast<int>(values_.size()); }
  int functor_offset(graph::StageId stage) const { return offsets_.at({stage, graph::kNone}); }
  /// `kNone` for a read with no constant edge.
  int fill_offset(graph::StageId stage, int read) const;

  /// Appends one launch's arguments. `buffers` is by port, and `params` by parameter.
  void append(std::vector<std::byte>& bytes, const kernels::Header& header,
              std::span<const kernels::Buffer> buffers,
              std::span<const detail::Value* const> params) const;

 private:
  int place(std::span<const std::byte> value, std::size_t size, std::size_t alignment);

  std::vector<std::byte> values_;
  std::map<std::pair<graph::StageId, int>, int> offsets_;
  std::vector<std::pair<int, int>> param_offsets_;
};

kernels::Header make_header(const plan::Fused& fused, const graph::Box& box, graph::Interval frames,
                            const graph::Extents& extents, std::int64_t step);

/// Blocks for one task each; for a march, one task a warp. A kernel is right with any other number.
std::int64_t count_blocks(const plan::Fused& fused, const kernels::Header& header);

}  // namespace headrace::codegen
