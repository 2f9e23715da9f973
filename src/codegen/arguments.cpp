#include "codegen/arguments.hpp"

#include <algorithm>
#include <cstring>

#include "codegen/kernels/tasks.hpp"
#include "graph/fail.hpp"

namespace headrace::codegen {
namespace {

constexpr std::size_t kMaxArgumentBytes = 32000;
constexpr int kArgumentAlignment = alignof(kernels::Header);

}  // namespace

ArgumentLayout::ArgumentLayout(const graph::Graph& graph, const plan::Group& group) {
  for (const graph::StageId id : group.stages) {
    const graph::Stage& stage = graph.stages[id];
    const graph::Type* type = stage.functor_type;
    const int offset = type != nullptr ? place(stage.functor, type->size, type->alignment) : 0;
    offsets_[{id, graph::kNone}] = offset;
    if (stage.functor_param != graph::kNone)
      param_offsets_.emplace_back(stage.functor_param, offset);
    for (int index = 0; index < std::ssize(stage.reads); ++index) {
      const graph::Read& read = stage.reads[index];
      if (read.fill.empty()) continue;
      offsets_[{id, index}] =
          place(read.fill, read.fill.size(), graph.fields[read.source].type->alignment);
    }
  }
  values_.resize(graph::round_up(std::max(value_bytes(), 1), kArgumentAlignment));
  const std::size_t total =
      sizeof(kernels::Header) + group.ports.size() * sizeof(kernels::Buffer) + values_.size();
  if (total > kMaxArgumentBytes) {
    fail("the group of {} needs {} bytes of launch arguments; the limit is {}",
         plan::stage_names(graph, group.stages), total, kMaxArgumentBytes);
  }
}

int ArgumentLayout::place(std::span<const std::byte> value, std::size_t size,
                          std::size_t alignment) {
  const auto offset = graph::round_up(value_bytes(), static_cast<std::int64_t>(alignment));
  values_.resize(offset + size);
  std::ranges::copy(value, values_.begin() + offset);
  return static_cast<int>(offset);
}

int ArgumentLayout::fill_offset(graph::StageId stage, int read) const {
  const auto found = offsets_.find({stage, read});
  return found == offsets_.end() ? graph::kNone : found->second;
}

void ArgumentLayout::append(std::vector<std::byte>& bytes, const kernels::Header& header,
                            std::span<const kernels::Buffer> buffers,
                            std::span<const detail::Value* const> params) const {
  const auto add = [&](std::span<const std::byte> part) {
    const auto offset = graph::round_up(std::ssize(bytes), kArgumentAlignment);
    bytes.resize(offset + part.size());
    std::memcpy(&bytes[offset], part.data(), part.size());
    return offset;
  };
  add(std::as_bytes(std::span(&header, 1)));
  add(std::as_bytes(buffers));
  const std::int64_t values = add(values_);
  for (const auto& [param, offset] : param_offsets_) {
    std::ranges::copy(params[param]->bytes, bytes.begin() + values + offset);
  }
}

kernels::Header make_header(const plan::Fused& fused, const graph::Box& box, graph::Interval frames,
                            const graph::Extents& extents, std::int64_t step) {
  kernels::Header header{{frames.begin, frames.end, {}, {}}, {}, step, fused.tactic.depth};
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    header.box.begin[axis] = box[axis].begin;
    header.box.end[axis] = box[axis].end;
    header.extent[axis] = extents[axis];
  }
  return header;
}

std::int64_t count_blocks(const plan::Fused& fused, const kernels::Header& header) {
  const kernels::Box& box = header.box;
  std::int64_t tasks = box.end_frame - box.first_frame;
  for (int axis = 0; axis < graph::kAxes; ++axis) {
    const kernels::Cut cut =
        fused.tactic.kind == plan::Kind::march && axis == graph::kX
            ? strip_cut(box, header.extent[axis], fused.tactic.width, fused.layout.left,
                        fused.layout.right, fused.group.periodic[axis])
            : kernels::Cut{fused.layout.tile[axis]};
    tasks *= cut.count(box.end[axis] - box.begin[axis]);
  }
  return graph::ceil_div(tasks, fused.tactic.warps);
}

}  // namespace headrace::codegen
