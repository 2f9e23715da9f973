#include "execute/chunks/out_of_core_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "device/status.hpp"
#include "execute/loop_walker.hpp"
#include "graph/fail.hpp"
#include "transfer/paged_array.hpp"

namespace headrace::execute {
namespace {

using transfer::Array;
using Share = device::Status::Share;

/// For the progress of a run, a phase counts as many chunks as its largest pass has.
std::int64_t weight_of(const OutOfCorePlan& out_of_core, const Phase& phase) {
  if (phase.fitted) return phase.fitted->fit.chunks();
  std::int64_t weight = 1;
  const LoopRounds& loop = out_of_core.loops[phase.loop];
  for (const FittedPass& round : loop.rounds) weight = std::max(weight, round.fit.chunks());
  for (const Phase& inner : loop.body) weight = std::max(weight, weight_of(out_of_core, inner));
  return weight;
}

class OutOfCoreRun final : LoopWalker {
 public:
  OutOfCoreRun(const PassContext& context, const OutOfCorePlan& out_of_core,
               transfer::PagePool& pages)
      : context_(context),
        graph_(context.graph),
        sizes_(context.sizes),
        out_of_core_(out_of_core),
        memory_(std::malloc(std::max<std::int64_t>(
                    out_of_core.pages_spills ? 0 : out_of_core.spill_bytes, 1)),
                std::free),
        spills_(graph_.fields.size()) {
    if (!memory_) {
      fail<OutOfMemory>(
          "the run keeps {} bytes in host memory between passes, and there is too little",
          out_of_core.spill_bytes);
    }
    for (const auto& [field, offset, last_phase] : out_of_core.spills) {
      const graph::Extents& extents = sizes_.extents[field];
      Array& spill = spills_[field];
      spill = transfer::packed_array(static_cast<std::byte*>(memory_.get()),
                                     static_cast<std::int64_t>(graph_.fields[field].type->size), 1,
                                     extents, extents[graph::kX]);
      if (!out_of_core.pages_spills) {
        spill.data += offset;
      } else if (!spill.empty()) {
        spill = paged_.try_emplace(field, pages, spill.element_bytes, spill.extents, spill.extents)
                    .first->second.whole();
      }
    }
  }

  void run_frame(std::span<const Bound> bound, std::int64_t frame) {
    homes_ = spills_;
    std::vector<const Bound*> spilled;
    for (const Bound& each : bound) {
      if (spills_[each.field].element_bytes == 0) {
        homes_[each.field] = each.frames({frame, frame + 1});
      } else {
        spilled.push_back(&each);
      }
    }
    begin_walk(graph_, context_.schedule, sizes_.steps, homes_);
    // Filling a store from a spill takes about as long as a pass.
    const bool fills = std::ranges::any_of(spilled, &Bound::is_stored);
    const auto phases = std::ssize(out_of_core_.body);
    {
      const Share share(0, phases, phases + (fills ? 1 : 0));
      run_phases(out_of_core_.body, 0, true);
    }
    const Share last(phases, fills ? 1 : 0, phases + (fills ? 1 : 0));
    for (std::int64_t index = 0; const Bound* output : spilled) {
      const Share share(index++, 1, std::ssize(spilled));
      context_.engine.move(output->frames({frame, frame + 1}), homes_[output->field]);
    }
  }

 private:
  void run_phases(std::span<const Phase> phases, std::int64_t step, bool is_outermost = false) {
    std::int64_t total = 0;
    for (const Phase& phase : phases) total += weight_of(out_of_core_, phase);
    std::int64_t done = 0;
    for (std::size_t index = 0; index < phases.size(); ++index) {
      const Phase& phase = phases[index];
      const std::int64_t weight = weight_of(out_of_core_, phase);
      const Share share(std::exchange(done, done + weight), weight, total);
      if (phase.fitted) {
        run_pass(context_, phase.fitted->pass, phase.fitted->fit, homes_, step);
      } else {
        run_loop(phase.loop);
      }
      if (is_outermost) drop_spills_after(index);
    }
  }

  void drop_spills_after(std::size_t phase) {
    for (const Spill& spill : out_of_core_.spills) {
      const auto paged = paged_.find(spill.field);
      if (spill.last_phase == phase && paged != paged_.end())
        paged->second.drop(transfer::whole_section(spills_[spill.field].extents));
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
    const bool watches = graph_.is_watch(id);
    const graph::LoopId whole = graph_.counter_of(watches ? graph_.loops[id].parent : id);
    const Share share(watches ? turn.steps.end : turn.steps.begin, watches ? 0 : turn.steps.size(),
                      sizes_.steps[whole]);
    const LoopRounds& loop = out_of_core_.loops[id];
    const auto round = std::ranges::find(loop.rounds, turn.steps.size(), &FittedPass::steps);
    if (round == loop.rounds.end()) return run_phases(loop.body, turn.steps.begin);
    run_pass(context_, round->pass, round->fit, homes_, turn.steps.begin);
  }

  bool test(graph::LoopId id, std::int64_t step) override {
    const Share share(step, 0, sizes_.steps[id]);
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
  std::map<graph::FieldId, transfer::PagedArray> paged_;
};

}  // namespace

void run_out_of_core(const PassContext& context, const OutOfCorePlan& out_of_core,
                     std::span<const Bound> bound, transfer::PagePool& pages) {
  OutOfCoreRun run(context, out_of_core, pages);
  const Interval frames = out_of_core.frames.value_or(Interval{0, context.sizes.frames});
  for (std::int64_t frame = frames.begin; frame < frames.end; ++frame) {
    const Share share(frame - frames.begin, 1, frames.size());
    run.run_frame(bound, frame);
  }
}

}  // namespace headrace::execute
