#include "execute/chunks/route_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "graph/fail.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using transfer::Array;

/// One copy, with a side on the device.
struct Move final : transfer::Work {
  Move(const Array& target, const Array& source, bool upwards)
      : to(target), from(source), up(upwards) {}

  bool upload(transfer::Turn turn, transfer::Transfer& copies) override {
    if (up) copies.add(to, from);
    return turn.chunk == 0;
  }
  void compute(transfer::Turn /*turn*/, device::Queue& /*queue*/) override {}
  void download(transfer::Turn /*turn*/, transfer::Transfer& copies) override {
    if (!up) copies.add(to, from);
  }

  Array to;
  Array from;
  bool up;
};

class RouteRun {
 public:
  RouteRun(const PassContext& context, const device::Backend& backend, const Route& route)
      : context_(context),
        backend_(backend),
        graph_(context.graph),
        sizes_(context.sizes),
        route_(route),
        memory_(std::malloc(std::max<std::int64_t>(route.spill_bytes, 1)), std::free),
        spills_(graph_.fields.size()) {
    if (!memory_) {
      fail<OutOfMemory>(
          "the run keeps {} bytes in host memory between passes, and there is too little",
          route.spill_bytes);
    }
    for (const auto& [field, offset] : route.spills) {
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
    run_legs(route_.body, 0);
    for (const Bound& each : bound) {
      if (each.is_output) move(each.frames({frame, frame + 1}), homes_[each.field]);
    }
  }

 private:
  void run_legs(std::span<const Leg> legs, std::int64_t step) {
    for (const Leg& leg : legs) {
      if (leg.fitted) {
        run_pass(context_, leg.fitted->pass, leg.fitted->fit, homes_, step);
      } else if (graph_.loops[leg.loop].flag == kNone) {
        run_loop(leg.loop, {0, sizes_.steps[leg.loop]});
      } else {
        run_until(leg.loop);
      }
    }
  }

  void begin_loop(graph::LoopId id) {
    for (const graph::Carry& carry : graph_.loops[id].carries)
      homes_[carry.next] = homes_[carry.initial];
  }

  void next_turn(graph::LoopId id, bool into_result) {
    const std::vector<graph::Carry>& carries = graph_.loops[id].carries;
    for (std::size_t index = 0; index < carries.size(); ++index) {
      const graph::Carry& carry = carries[index];
      homes_[carry.current] = homes_[carry.next];
      homes_[carry.next] = into_result || route_.loops[id].in_place[index] ? homes_[carry.result]
                                                                           : spills_[carry.current];
    }
  }

  void end_loop(graph::LoopId id) {
    for (const graph::Carry& carry : graph_.loops[id].carries)
      move(homes_[carry.result], homes_[carry.next]);
  }

  // Turns write the result and a spare alternately, such that the last one writes the result.
  void run_loop(graph::LoopId id, graph::Interval steps) {
    const LoopRoute& loop = route_.loops[id];
    begin_loop(id);
    for (std::int64_t turns = loop.count_turns(steps.size()); turns > 0; --turns) {
      next_turn(id, turns % 2 == 1);
      const auto round = std::ranges::find_if(
          loop.rounds, [&](const FittedPass& each) { return each.steps <= steps.size(); });
      if (round == loop.rounds.end()) {
        run_legs(loop.body, steps.begin++);
      } else {
        run_pass(context_, round->pass, round->fit, homes_, steps.begin);
        steps.begin += round->steps;
      }
    }
    end_loop(id);
  }

  void run_until(graph::LoopId id) {
    const std::span<const Leg> body = route_.loops[id].body;
    const std::int64_t most = sizes_.steps[id];
    begin_loop(id);
    bool into_result = true;
    for (std::int64_t step = 0; step < most; into_result = !into_result) {
      next_turn(id, into_result);
      const std::int64_t count = std::min(sizes_.steps[body[0].loop], most - step);
      run_loop(body[0].loop, {step, step + count});
      step += count;
      run_legs(body.subspan(1), step);
      std::byte flag{};
      move(transfer::packed_array(&flag, 1, 1, graph::kUnitExtents, 1),
           homes_[graph_.loops[id].flag]);
      if (flag != std::byte{0}) break;
    }
    end_loop(id);
  }

  bool on_gpu(const Array& array) const {
    return backend_.machine().target == plan::Target::gpu &&
           backend_.locate(array.data) == device::Location::device;
  }

  void move(const Array& to, const Array& from) {
    if (to.empty() || to == from) return;
    if (on_gpu(to) || on_gpu(from)) {
      Move work(to, from, on_gpu(to));
      return context_.engine.run(work, 1);
    }
    context_.engine.queue().record()->wait();
    transfer::copy_on_host(to, from);
  }

  const PassContext& context_;
  const device::Backend& backend_;
  const graph::Graph& graph_;
  const graph::Sizes& sizes_;
  const Route& route_;
  // Ordinary memory, so no queue touches it after `Engine::run` has returned.
  std::unique_ptr<void, void (*)(void*)> memory_;
  // By field.
  std::vector<Array> spills_;
  std::vector<Array> homes_;
};

}  // namespace

void run_route(const PassContext& context, const device::Backend& backend, const Route& route,
               std::span<const Bound> bound) {
  RouteRun run(context, backend, route);
  for (std::int64_t frame = 0; frame < context.sizes.frames; ++frame) run.run_frame(bound, frame);
}

}  // namespace headrace::execute
