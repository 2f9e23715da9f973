#include "distribute/records.hpp"

#include <algorithm>
#include <cstring>

namespace headrace::distribute {
namespace {

/// The box of the one element at a point, whose coordinates are signed integers.
Box box_at(const std::byte* point, int axes, std::int64_t coordinate_bytes) {
  Box box = graph::whole_box(graph::kUnitExtents);
  const std::int64_t unused_bits = 64 - 8 * coordinate_bytes;
  for (int axis = graph::first_axis(axes); axis < graph::kAxes; ++axis) {
    std::int64_t index = 0;
    std::memcpy(&index, point, coordinate_bytes);
    point += coordinate_bytes;
    index = std::min(index << unused_bits >> unused_bits, INT64_MAX - 1);
    box[axis] = {index, index + 1};
  }
  return box;
}

}  // namespace

std::vector<const RankWork*> Records::probes_of(graph::StageId record) const {
  std::vector<const RankWork*> probes;
  for (const std::optional<RankWork>& rank_work : context_.rank_plan.works) {
    if (rank_work && rank_work->divider.group().collector.stage == record)
      probes.push_back(&*rank_work);
  }
  return probes;
}

void Records::begin(graph::LoopId loop) {
  for (const graph::StageId record : plan::records_of(context_.rank_plan.ownership.graph, loop)) {
    if (const auto probes = probes_of(record); !probes.empty()) deal_points(record, probes);
  }
}

void Records::end(graph::LoopId loop) {
  for (const graph::StageId record : plan::records_of(context_.rank_plan.ownership.graph, loop)) {
    if (const auto probes = probes_of(record); !probes.empty()) gather_trace(record, probes);
  }
}

void Records::deal_points(graph::StageId record, const std::vector<const RankWork*>& probes) {
  const graph::Graph& graph = context_.rank_plan.ownership.graph;
  const graph::Stage& stage = graph.stages[record];
  HostField points(context_, stage.aux);
  points.copy_from_home();
  points.merge();
  const std::int64_t count = points.array().extents.back();
  const std::int64_t size = points.array().element_bytes;
  const int axes = graph.domain_of(record).rank;
  const auto point = [&](std::int64_t number) { return points.array().data + number * size; };
  const auto is_in = [&](const Box& box, std::int64_t number) {
    return !is_empty(intersection(box, box_at(point(number), axes, size / std::max(axes, 1))));
  };

  const Box domain = graph::whole_box(context_.rank_plan.buffers[stage.domain].extents);
  std::int64_t& error_flag =
      context_.error_flags[std::ranges::find(graph.flagged, record) - graph.flagged.begin()];
  for (std::int64_t number = 0; number < count; ++number) {
    if (!is_in(domain, number)) error_flag = std::max(error_flag, number + 1);
  }

  for (const RankWork* probe : probes) {
    for (const Piece& piece : probe->pieces) {
      std::vector<std::int64_t>& columns = columns_[&piece];
      columns.clear();
      for (std::int64_t number = 0; number < count; ++number) {
        if (is_in(piece.slab.box, number)) columns.push_back(number);
      }
      if (columns.empty()) continue;
      // The kernel visits every point, so one of the piece's own stands in for the others.
      const HostField list(context_, stage.aux);
      for (std::int64_t number = 0; number < count; ++number) {
        std::memcpy(list.array().data + number * size,
                    point(is_in(piece.slab.box, number) ? number : columns[0]), size);
      }
      context_.engine.move(context_.arrays[piece.buffers[probe->divider.group().collector.aux]],
                           list.array());
    }
  }
}

void Records::gather_trace(graph::StageId record, const std::vector<const RankWork*>& probes) {
  const graph::FieldId field = context_.rank_plan.ownership.graph.stages[record].result;
  HostField trace(context_, field);
  const HostField samples(context_, field);
  Box box = graph::whole_box(context_.rank_plan.buffers[field].extents);
  const std::int64_t steps = box[graph::kY].end;
  box[graph::kY] = {};
  for (const RankWork* probe : probes) {
    const plan::Group& group = probe->divider.group();
    box[graph::kY] = {box[graph::kY].end, steps - steps % group.steps};
    if (box[graph::kY].empty()) continue;
    for (const Piece& piece : probe->pieces) {
      if (!has_points(piece)) continue;
      context_.engine.move(samples.array(), context_.arrays[piece.buffers[group.collector.result]]);
      for (const std::int64_t column : columns_.at(&piece)) {
        box[graph::kX] = {column, column + 1};
        transfer::copy_on_host(trace.array().part(box), samples.array().part(box));
      }
    }
  }
  trace.merge();
  trace.copy_to_home();
}

}  // namespace headrace::distribute
