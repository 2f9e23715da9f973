#include "execute/chunks/out_of_core_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "execute/loop_turns.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using transfer::Array;

class OutOfCoreRun {
 public:
  OutOfCoreRun(const PassContext& context, const OutOfCorePlan& out_of_core)
      : context_(context),
        graph_(context.graph),
        sizes_(context.sizes),
        out_of_core_(out_of_core),
        memory_(std::malloc(std::max<std::int64_t>(out_of_core.spill_bytes, 1)), std::free),
        spills_(graph_.fields.size()) {
    if (!memory_) {
      fail<OutOfMemory>(
          "the run keeps {} bytes in host memory between passes, and there is too little",
          out_of_core.spill_bytes);
    }
    for (const auto& [field, offset] : out_of_core.spills) {
      const graph::Extents& extents = sizes_.extents[field];
      spills_[field] =
          transfer::packed_array(static_cast<std::byte*>(memory_.get()) + offset,
                                 static_cast<std::int64_t>(graph_.fields[field].type->size), 1,
                                 extents, extents[graph::kX]);
    }
  }

  void run_frame(std::span<const Bound> bound, std::int64_t frame) {
    homes_ = spills_;
    for (const Bound& each : bound) {
      if (homes_[each.field].data == nullptr) homes_[each.field] = each.frames({frame, frame + 1});
    }
    run_phases(out_of_core_.body, 0);
    for (const Bound& each : bound) {
      if (each.is_output) context_.engine.move(each.frames({frame, frame + 1}), homes_[each.field]);
    }
  }

 private:
  void run_phases(std::span<const Phase> phases, std::int64_t step) {
    for (const Phase& phase : phases) {
      if (phase.fitted) {
        run_pass(context_, phase.fitted->pass, phase.fitted->fit, homes_, step);
      } else if (graph_.loops[phase.loop].flag == kNone) {
        run_loop(phase.loop, {0, sizes_.steps[phase.loop]});
      } else {
        run_until(phase.loop);
      }
    }
  }

  void begin_loop(graph::LoopId id) {
    for (const graph::Carry& carry : graph_.loops[id].carries)
      homes_[carry.next] = homes_[carry.initial];
  }

  void next_turn(graph::LoopId id, bool into_result) {
    const std::vector<graph::Carry>& carries = graph_.loops[id].carries;
    for (std::size_t index = 0; index < carries.size(); ++index)
      turn_over(carries[index], into_result || out_of_core_.loops[id].in_place[index], homes_,
                spills_);
  }

  void end_loop(graph::LoopId id) {
    for (const graph::Carry& carry : graph_.loops[id].carries)
      context_.engine.move(homes_[carry.result], homes_[carry.next]);
  }

  void run_loop(graph::LoopId id, graph::Interval steps) {
    const LoopRounds& loop = out_of_core_.loops[id];
    begin_loop(id);
    for_each_turn(steps, loop.strides(), [&](const LoopTurn& turn) {
      next_turn(id, turn.into_result);
      const auto round = std::ranges::find(loop.rounds, turn.steps.size(), &FittedPass::steps);
      if (round == loop.rounds.end()) return run_phases(loop.body, turn.steps.begin);
      run_pass(context_, round->pass, round->fit, homes_, turn.steps.begin);
    });
    end_loop(id);
  }

  void run_until(graph::LoopId id) {
    const std::span<const Phase> body =
        out_of_core_.loops[id].body;  // empty if it may take no step
    const graph::LoopId period = graph::Graph::period_of(id);
    begin_loop(id);
    for_each_period(sizes_.steps[id], sizes_.steps[period], [&](const LoopTurn& turn) {
      next_turn(id, turn.into_result);
      run_loop(period, turn.steps);
      run_phases(body.subspan(1), turn.steps.end);
      return is_set(homes_[graph_.loops[id].flag], context_.engine);
    });
    end_loop(id);
  }

  const PassContext& context_;
  const graph::Graph& graph_;
  const graph::Sizes& sizes_;
  const OutOfCorePlan& out_of_core_;
  // Ordinary memory, so no queue touches it after `Engine::run` has returned.
  std::unique_ptr<void, void (*)(void*)> memory_;
  // By field.
  std::vector<Array> spills_;
  std::vector<Array> homes_;
};

}  // namespace

void run_out_of_core(const PassContext& context, const OutOfCorePlan& out_of_core,
                     std::span<const Bound> bound) {
  OutOfCoreRun run(context, out_of_core);
  for (std::int64_t frame = 0; frame < context.sizes.frames; ++frame) run.run_frame(bound, frame);
}

}  // namespace headrace::execute
