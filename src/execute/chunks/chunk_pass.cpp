#include "execute/chunks/chunk_pass.hpp"

#include <algorithm>

#include "execute/launch_order.hpp"
#include "execute/loop_walker.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using graph::kAxes;
using graph::kNone;

/// Rows are cut only at multiples of this, which keeps wide accesses aligned.
constexpr std::int64_t kColumnGranule = 64;

std::int64_t granule_of(int axis) { return axis == graph::kX ? kColumnGranule : 1; }

Box share_of_domain(const Extents& domain, const Grid& grid, std::int64_t chunk) {
  Box box;
  for (int axis = kAxes - 1; axis >= 0; chunk /= grid[axis--]) {
    const std::int64_t granules = graph::ceil_div(domain[axis], granule_of(axis));
    const auto border = [&](std::int64_t index) {
      return std::min(granules * index / grid[axis] * granule_of(axis), domain[axis]);
    };
    box[axis] = {border(chunk % grid[axis]), border(chunk % grid[axis] + 1)};
  }
  return box;
}

Box share_of_window(const Box& window, const Grid& grid, std::int64_t chunk) {
  Box box = share_of_domain(sizes_of(window), grid, chunk);
  for (int axis = 0; axis < kAxes; ++axis)
    box[axis] = {window[axis].begin + box[axis].begin, window[axis].begin + box[axis].end};
  return box;
}

/// Does the work of a group that only hands on values that the pass has. False for any other.
bool hand_on(const ChunkedFrame& problem, int group, std::vector<int>& value_of) {
  const auto take = [&](graph::StageId id) {
    const graph::Stage& copy = problem.graph.stages[id];
    return (value_of[copy.result] = value_of[copy.reads[0].source]) != kNone;
  };
  return problem.schedule.is_rotated(group) &&
         std::ranges::all_of(problem.schedule.groups[group].group.stages, take);
}

}  // namespace

void ChunkPass::add(const ChunkedFrame& problem, int group, std::int64_t step,
                    std::vector<int>& value_of) {
  const plan::Fused& fused = problem.schedule.groups[group];
  if (!has_work(problem.graph, fused.group, problem.sizes)) return;
  const std::size_t index = launches_.size();
  Launch launch{group, step, {problem.graph, fused, problem.sizes}, {}};
  for (const auto& [field, role] : fused.group.ports) {
    const bool written = role == plan::Role::written;
    if (role == plan::Role::extents || role == plan::Role::error_flag) {
      launch.values.push_back(kNone);
      continue;
    }
    if (written || value_of[field] == kNone) {
      value_of[field] = static_cast<int>(values_.size());
      const Role unwritten = role == plan::Role::traced ? Role::trace : Role::source;
      values_.push_back({field, written ? Role::temporary : unwritten, index, index});
    }
    launch.values.push_back(value_of[field]);
    values_[value_of[field]].last_use = index;
  }
  launches_.push_back(std::move(launch));
}

ChunkPass ChunkPass::of_groups(const ChunkedFrame& problem, std::span<const int> groups) {
  ChunkPass pass;
  std::vector<int> value_of(problem.graph.fields.size(), kNone);
  std::vector<bool> inside(problem.graph.stages.size());
  for (const int group : groups) {
    pass.add(problem, group, 0, value_of);
    for (const graph::StageId stage : problem.schedule.groups[group].group.stages)
      inside[stage] = true;
  }
  const auto is_outside = [&](graph::Item item) {
    return item.stage == kNone ||
           !(inside[item.stage] || problem.graph.stages[item.stage].records());
  };
  for (Value& value : pass.values_) {
    const graph::Field& field = problem.graph.fields[value.field];
    if (value.role == Role::temporary &&
        (field.exported || std::ranges::any_of(field.readers, is_outside)))
      value.role = Role::sink;
  }
  return pass;
}

// Fused steps first and then single ones, as a whole run takes them.
void ChunkPass::add_steps(const ChunkedFrame& problem, graph::LoopId id, std::int64_t steps,
                          std::vector<int>& value_of) {
  const plan::LoopSchedule& loop = problem.schedule.loops[id];
  const int stride = stride_of(problem.schedule, id);
  for (std::int64_t step = 0; step < steps;) {
    if (stride > 1 && step + stride <= steps) {
      add(problem, loop.stride_group, step, value_of);
      step += stride;
    } else {
      for (const plan::Unit unit : loop.body) {
        if (unit.group == kNone) {
          add_loop(problem, unit.loop, value_of);
        } else if (step + 1 == steps || !hand_on(problem, unit.group, value_of)) {
          add(problem, unit.group, step, value_of);
        }
      }
      ++step;
    }
    for (const graph::Carry& carry : problem.graph.loops[id].carries)
      value_of[carry.current] = value_of[carry.next];
  }
}

void ChunkPass::add_loop(const ChunkedFrame& problem, graph::LoopId id,
                         std::vector<int>& value_of) {
  const std::vector<graph::Carry>& carries = problem.graph.loops[id].carries;
  for (const graph::Carry& carry : carries) value_of[carry.current] = value_of[carry.initial];
  add_steps(problem, id, problem.sizes.steps[id], value_of);
  for (const graph::Carry& carry : carries) value_of[carry.result] = value_of[carry.current];
}

ChunkPass ChunkPass::of_outputs(const ChunkedFrame& problem) {
  ChunkPass pass;
  std::vector<int> value_of(problem.graph.fields.size(), kNone);
  for (const graph::Port& input : problem.graph.inputs) {
    value_of[input.field] = static_cast<int>(pass.values_.size());
    pass.values_.push_back({input.field, Role::source, 0, 0});
  }
  for (const plan::Unit unit : problem.schedule.body) {
    if (unit.group == kNone) {
      pass.add_loop(problem, unit.loop, value_of);
    } else {
      pass.add(problem, unit.group, 0, value_of);
    }
  }
  pass.outputs_ = std::move(value_of);
  return pass;
}

void ChunkPass::set_window(graph::FieldId output, const Box& window) {
  Value& value = values_[outputs_[output]];
  if (value.role == Role::source || (value.role == Role::sink && value.field != output))
    fail("a loop of no steps only hands a field on, which cannot be a result in blocks");
  value = {output, Role::sink, value.first_use, value.last_use, window};
}

ChunkPass ChunkPass::of_steps(const ChunkedFrame& problem, graph::LoopId id, std::int64_t steps) {
  const std::vector<graph::Carry>& carries = problem.graph.loops[id].carries;
  ChunkPass pass;
  pass.steps_ = steps;
  std::vector<int> value_of(problem.graph.fields.size(), kNone);
  pass.add_steps(problem, id, steps, value_of);
  for (const graph::Carry& carry : carries) {
    const int last = value_of[carry.next];
    if (last != kNone && pass.values_[last].role == Role::temporary)
      pass.values_[last].role = Role::sink;
  }
  return pass;
}

int ChunkPass::find(Role role, graph::FieldId field) const {
  const auto found = std::ranges::find_if(
      values_, [&](const Value& value) { return value.role == role && value.field == field; });
  return found == values_.end() ? kNone : static_cast<int>(found - values_.begin());
}

bool ChunkPass::must_cover_domain(const Launch& launch) const {
  if (!outputs_.empty()) return false;
  const plan::Group& group = launch.regions.group();
  for (std::size_t port = 0; port < group.ports.size(); ++port) {
    const plan::Role role = group.ports[port].role;
    if (role == plan::Role::traced ||
        (role == plan::Role::written && values_[launch.values[port]].role == Role::sink))
      return true;
  }
  return group.collector.error_flag != kNone;
}

Grid ChunkPass::finest_grid() const {
  Grid grid = graph::kUnitExtents;
  const auto cover = [&](const Extents& extents) {
    for (int axis = 0; axis < kAxes; ++axis)
      grid[axis] = std::max(grid[axis], graph::ceil_div(extents[axis], granule_of(axis)));
  };
  for (const Launch& launch : launches_) {
    if (must_cover_domain(launch)) cover(launch.regions.domain());
  }
  for (const Value& value : values_) {
    if (value.window) cover(sizes_of(*value.window));
  }
  return grid;
}

Slab ChunkPass::own_share(const Launch& launch, const Grid& grid, std::int64_t chunk,
                          Footprint& footprint) const {
  const GroupRegions& regions = launch.regions;
  // A collective of nothing still has a result, which the first chunk writes.
  const bool of_nothing = graph::volume(regions.domain()) == 0;
  if (!must_cover_domain(launch) || (of_nothing && chunk > 0)) return {};
  const Box box = share_of_domain(regions.domain(), grid, chunk);
  for (int port = 0; port < std::ssize(launch.values); ++port) {
    const int value = launch.values[port];
    if (regions.group().ports[port].role != plan::Role::written ||
        values_[value].role != Role::sink)
      continue;
    footprint.completed[value] =
        of_nothing ? graph::whole_box(regions.extents_of(port)) : regions.completed(port, box);
  }
  return of_nothing ? regions.everything() : regions.visiting(box);
}

void ChunkPass::trace(const Grid& grid, std::int64_t chunk, Footprint& footprint) const {
  footprint.slabs.resize(launches_.size());
  footprint.held.assign(values_.size(), {});
  footprint.completed.assign(values_.size(), {});
  for (std::size_t index = 0; index < values_.size(); ++index) {
    if (const std::optional<Box>& window = values_[index].window)
      footprint.held[index] = footprint.completed[index] = share_of_window(*window, grid, chunk);
  }
  for (std::size_t index = launches_.size(); index-- > 0;) {
    const Launch& launch = launches_[index];
    const GroupRegions& regions = launch.regions;
    const auto ports = static_cast<int>(launch.values.size());
    Slab& slab = footprint.slabs[index] = own_share(launch, grid, chunk, footprint);
    for (int port = 0; port < ports; ++port) {
      if (regions.group().ports[port].role == plan::Role::written)
        slab = regions.hull(slab, regions.writing(port, footprint.held[launch.values[port]]));
    }
    regions.for_each_launch(slab, [&](const Slab& piece) {
      for (int port = 0; port < ports; ++port) {
        if (launch.values[port] == kNone) continue;
        Box& held = footprint.held[launch.values[port]];
        held = values_[launch.values[port]].role == Role::trace
                   ? graph::whole_box({1, 1, steps_, regions.extents_of(port)[graph::kX]})
                   : cyclic_hull(held, regions.touched(port, piece), regions.extents_of(port));
      }
    });
  }
}

}  // namespace headrace::execute
