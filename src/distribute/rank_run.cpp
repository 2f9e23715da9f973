#include "distribute/rank_run.hpp"

#include <algorithm>

#include "execute/loop_walker.hpp"

namespace headrace::distribute {
namespace {

using graph::FieldId;
using graph::kNone;
using transfer::Array;

/// Messages move only within calls to MPI, so a CPU takes its interior in so many slices.
constexpr int kInteriorSlices = 4;
constexpr std::int64_t kHalosInASlice = 8;

class RankRun final : execute::LoopWalker {
 public:
  explicit RankRun(const RankContext& context)
      : context_(context),
        rank_plan_(context.rank_plan),
        graph_(rank_plan_.ownership.graph),
        arrays_(context.arrays),
        placed_(graph_.fields.size()),
        origins_(graph_.fields.size()),
        changed_at_(graph_.fields.size(), clock_),
        fetched_at_(rank_plan_.works.size()) {
    begin_walk(graph_, context.prepared.schedule, context.steps, arrays_);
  }

  void run_steps(std::span<const execute::LaunchStep> steps, std::int64_t step) {
    for (const execute::LaunchStep& next : steps) {
      for (const int group : next.groups) run_group(group, step);
      if (next.loop != kNone) run_loop(next.loop);
    }
  }

 private:
  void walk(graph::LoopId id, Interval steps) override {
    if (graph_.is_period(id)) note_turn(graph_.loops[id].parent);
    // A rank leaves zeros where it has no point, so the traces merge bit by bit.
    for_each_trace(
        id, [&](HostField& trace, const Array& own) { context_.engine.move(own, trace.array()); });
    LoopWalker::walk(id, steps);
    for_each_trace(id, [&](HostField& trace, const Array& own) {
      context_.engine.move(trace.array(), own);
      trace.merge();
      trace.copy_to_home();
    });
    for (const FieldId result : graph_.results_of({.loop = id})) changed_at_[result] = ++clock_;
  }

  template <class Visit>
  void for_each_trace(graph::LoopId id, Visit visit) {
    for (const FieldId result : graph_.results_of({.loop = id})) {
      if (graph_.is_period(id) || !rank_plan_.traces.contains(result)) continue;
      HostField trace(context_, result);
      visit(trace, arrays_[rank_plan_.traces.at(result)]);
    }
  }

  // A series is shared out along its own first axes, so every rank sees all of a snapshot.
  void keep_snapshot(graph::LoopId watch, FieldId field, std::int64_t number) override {
    HostField snapshot(context_, field);
    snapshot.copy_from_home();
    snapshot.merge();
    const FieldId series = graph_.loops[watch].series;
    const int axis = graph::first_axis(graph_.fields[series].rank);
    Box own = rank_plan_.buffers[series].held;
    if (is_empty(own) || number < own[axis].begin || number >= own[axis].end) return;
    const Array slice = slice_of(watch, number - own[axis].begin);
    own[axis] = {0, 1};
    context_.engine.move(slice, snapshot.array().part(own));
  }

  Array first_of(const graph::Carry& carry) const override {
    return arrays_[carry.initial].part(
        parcel_of(rank_plan_.buffers, carry.initial, rank_plan_.buffers[carry.next].held).place);
  }

  // A `next` that is handed on changes with no launch.
  void note_turn(graph::LoopId id) {
    for (const graph::Carry& carry : graph_.loops[id].carries)
      changed_at_[carry.current] = changed_at_[carry.next] = ++clock_;
  }

  void take_turn(graph::LoopId id, const Turn& turn) override {
    const plan::LoopSchedule& loop = context_.prepared.schedule.loops[id];
    const std::int64_t step = turn.steps.begin;
    note_turn(id);
    if (turn.steps.size() == 1) return run_steps(context_.prepared.order.body_of(id), step);
    run_group(loop.stride_group, step);
  }

  // One rank computes the flag and sends it to all, so all stop together.
  bool test(graph::LoopId id, std::int64_t step) override {
    run_steps(std::span(context_.prepared.order.body_of(id)).subspan(1), step);
    return execute::is_set(arrays_[graph_.loops[id].flag], context_.engine);
  }

  void copy(FieldId /*field*/, const Array& from, const Array& to) override {
    context_.engine.move(to, from);
  }

  void run_group(int group, std::int64_t step) {
    if (!rank_plan_.works[group]) return;
    const RankWork& rank_work = *rank_plan_.works[group];
    const plan::Group& own = rank_work.divider.group();
    const auto is_stale = [&](FieldId field) { return changed_at_[field] > fetched_at_[group]; };
    if (std::ranges::any_of(rank_work.lasting_fields, is_stale)) {
      context_.exchanger.carry_out(rank_work.lasting, arrays_);
      fetched_at_[group] = clock_;
    }
    if (rank_work.divider.last().appends()) {
      write_items(group, step);
    } else {
      compute(group, step);
    }
    context_.exchanger.carry_out(rank_work.results, arrays_);
    for (const int port : rank_work.divider.written_ports())
      changed_at_[own.ports[port].field] = ++clock_;
  }

  void compute(int group, std::int64_t step) {
    const RankWork& rank_work = *rank_plan_.works[group];
    Exchanger& exchanger = context_.exchanger;
    std::span<const Piece> pieces = rank_work.pieces;
    if (rank_work.halos.empty() || pieces.empty() || rank_work.interior_waits) {
      exchanger.carry_out(rank_work.halos, arrays_);
    } else {
      exchanger.pack(rank_work.halos, arrays_);
      if (context_.prepared.plan.target == plan::Target::gpu) {
        launch(group, pieces[0], pieces[0].slab, step);
        context_.engine.queue().flush();
        exchanger.post();
      } else {
        exchanger.post();
        compute_interior_in_slices(group, step);
      }
      const device::HostRange waiting(context_.dispatcher.timeline, "wait for halos");
      exchanger.unpack();
      pieces = pieces.subspan(1);
    }
    for (const Piece& piece : pieces) launch(group, piece, piece.slab, step);
    context_.engine.queue().flush();
  }

  void compute_interior_in_slices(int group, std::int64_t step) {
    const RankWork& rank_work = *rank_plan_.works[group];
    const Piece& interior = rank_work.pieces[0];
    const plan::Group& own = rank_work.divider.group();
    const int axis = graph::first_axis(own.rank);
    Slab rest = interior.slab;
    const std::int64_t length = std::max(graph::ceil_div(rest.box[axis].size(), kInteriorSlices),
                                         kHalosInASlice * own.halo[axis].size());
    while (rank_work.divider.last().is_map() && rest.box[axis].size() > length &&
           !context_.exchanger.has_arrived()) {
      Slab slice = rest;
      slice.box[axis].end = rest.box[axis].begin += length;
      launch(group, interior, slice, step);
    }
    launch(group, interior, rest, step);
  }

  // A rank leaves zeros where it has no item, so the lists merge bit by bit.
  void write_items(int group, std::int64_t step) {
    const RankWork& rank_work = *rank_plan_.works[group];
    const int port = rank_work.divider.group().collector.result;
    HostField items(context_, rank_work.divider.group().ports[port].field);
    for (const Piece& piece : rank_work.pieces)
      context_.engine.move(arrays_[piece.buffers[port]], items.array());
    compute(group, step);
    for (const Piece& piece : rank_work.pieces)
      context_.engine.move(items.array(), arrays_[piece.buffers[port]]);
    items.merge();
    items.copy_to_home();
  }

  void launch(int group, const Piece& piece, const Slab& slab, std::int64_t step) {
    const GroupDivider& divider = rank_plan_.works[group]->divider;
    execute::Portion portion{slab.box, {0, 1}, step};
    if (!divider.last().is_map()) portion.shares = slab.shares;
    for (int port = 0; port < std::ssize(piece.buffers); ++port) {
      if (piece.buffers[port] == kNone) continue;
      const Buffer& buffer = rank_plan_.buffers[piece.buffers[port]];
      placed_[buffer.field] = arrays_[piece.buffers[port]];
      origins_[buffer.field] =
          execute::origin_for(buffer.held, divider.named(port, slab), buffer.extents);
    }
    context_.dispatcher.launch_portion(group, {placed_, origins_}, portion);
  }

  const RankContext& context_;
  const RankPlan& rank_plan_;
  const graph::Graph& graph_;
  std::vector<Array>& arrays_;
  // By field, for the launch at hand.
  std::vector<Array> placed_;
  std::vector<Extents> origins_;
  // All ranks count alike, so they agree on which lasting exchanges are due.
  std::int64_t clock_ = 1;
  std::vector<std::int64_t> changed_at_;  // by field
  std::vector<std::int64_t> fetched_at_;  // by group
};

}  // namespace

void run_rank_plan(const RankContext& context) {
  RankRun(context).run_steps(context.prepared.order.body_of(kNone), 0);
  context.exchanger.carry_out(context.rank_plan.gathering, context.arrays);
}

HostField::HostField(const RankContext& context, FieldId field) : context_(context), field_(field) {
  const Buffer& home = context.rank_plan.buffers[field];
  bytes_.resize(graph::volume(home.extents) * home.element_bytes);
  array_ = transfer::packed_array(bytes_.data(), home.element_bytes, 1, home.extents,
                                  home.extents[graph::kX]);
}

void HostField::merge() { context_.communicator.merge_bits(bytes_); }

void HostField::copy_from_home() {
  context_.engine.move(array_.part(context_.rank_plan.buffers[field_].held),
                       context_.arrays[field_]);
}

void HostField::copy_to_home() const {
  context_.engine.move(context_.arrays[field_],
                       array_.part(context_.rank_plan.buffers[field_].held));
}

}  // namespace headrace::distribute
