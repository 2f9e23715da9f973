#include "execute/chunks/out_of_core_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "execute/loop_walker.hpp"
#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;

class OutOfCoreRun final : LoopWalker {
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
    begin_walk(graph_, context_.schedule, sizes_.steps, homes_);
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
      } else {
        run_loop(phase.loop);
      }
    }
  }

  std::int64_t stride(graph::LoopId id, std::int64_t left) const override {
    return out_of_core_.loops[id].stride(left);
  }
  // A pass copies what is handed on, so no buffer changes hands.
  Array next_of(graph::LoopId id, std::size_t carry, std::int64_t left) const override {
    return arrays().written_by(graph_.loops[id].carries[carry],
                               out_of_core_.loops[id].in_place[carry] ? 1 : left);
  }

  void take_turn(graph::LoopId id, const Turn& turn) override {
    const LoopRounds& loop = out_of_core_.loops[id];
    const auto round = std::ranges::find(loop.rounds, turn.steps.size(), &FittedPass::steps);
    if (round == loop.rounds.end()) return run_phases(loop.body, turn.steps.begin);
    run_pass(context_, round->pass, round->fit, homes_, turn.steps.begin);
  }

  bool test(graph::LoopId id, std::int64_t step) override {
    run_phases(std::span(out_of_core_.loops[id].body).subspan(1), step);
    return is_set(homes_[graph_.loops[id].flag], context_.engine);
  }

  void copy(graph::FieldId /*field*/, const Array& from, const Array& to) override {
    context_.engine.move(to, from);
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
