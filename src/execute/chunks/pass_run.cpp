#include "execute/chunks/pass_run.hpp"

#include "device/status.hpp"

namespace headrace::execute {
namespace {

using graph::kNone;
using transfer::Array;
using transfer::Transfer;
using transfer::Turn;

class PassRun final : public transfer::Work {
 public:
  PassRun(const PassContext& context, const ChunkPass& pass, const Fit& fit,
          std::span<const Array> homes, std::int64_t step)
      : context_(context),
        pass_(pass),
        fit_(fit),
        homes_(homes),
        step_(step),
        footprints_(fit.slots),
        arrays_(homes.size()),
        origins_(homes.size()) {}

  bool upload(Turn turn, Transfer& copies) override {
    if (turn.chunk == fit_.chunks()) return false;
    trace(turn);
    for (int value = 0; value < std::ssize(fit_.buffers); ++value) {
      if (pass_.values()[value].role != ChunkPass::Role::source) continue;
      if (place_of(value) == Fit::Place::ring) {
        for_each_piece(succession_at(value, turn).fresh, extents_of(value), [&](const Box& piece) {
          copies.add(part_of(value, turn.slot, piece), home(value).part(piece));
        });
      } else if (place_of(value) == Fit::Place::kept && turn.chunk == 0) {
        copies.add(buffer(value, turn.slot), home(value));
      }
    }
    return true;
  }

  void compute(Turn turn, device::Queue& queue) override {
    const device::Status::Share share(turn.chunk, 1, fit_.chunks());
    for (std::size_t index = 0; index < pass_.launches().size(); ++index) {
      const ChunkPass::Launch& launch = pass_.launches()[index];
      launch.regions.for_each_launch(footprints_[turn.slot].slabs[index],
                                     [&](const Slab& slab) { submit(launch, slab, turn.slot); });
    }
    if (fit_.slots > 1 && turn.chunk + 1 < fit_.chunks()) hand_on(turn, queue);
  }

  void download(Turn turn, Transfer& copies) override {
    for (int value = 0; value < std::ssize(fit_.buffers); ++value) {
      if (is_kept_trace(value) && turn.chunk + 1 == fit_.chunks())
        copies.add(home(value).part(held(value, turn.slot)), buffer(value, turn.slot));
      if (pass_.values()[value].role != ChunkPass::Role::sink) continue;
      const Box& completed = footprints_[turn.slot].completed[value];
      if (place_of(value) == Fit::Place::ring && !is_empty(completed)) {
        copies.add(home(value).part(completed), part_of(value, turn.slot, completed));
      } else if (place_of(value) == Fit::Place::kept && turn.chunk + 1 == fit_.chunks()) {
        const Box all = pass_.values()[value].window.value_or(held(value, turn.slot));
        copies.add(home(value).part(all), buffer(value, turn.slot).part(all));
      }
    }
  }

 private:
  Fit::Place place_of(int value) const { return fit_.buffers[value].place; }
  const Array& home(int value) const { return homes_[pass_.values()[value].field]; }
  const Extents& extents_of(int value) const {
    return context_.sizes.extents[pass_.values()[value].field];
  }

  bool is_kept_trace(int value) const {
    return pass_.values()[value].role == ChunkPass::Role::trace &&
           place_of(value) == Fit::Place::kept;
  }

  Box held(int value, int slot) const {
    if (is_kept_trace(value))
      return {{{0, 1}, {0, 1}, {step_, step_ + pass_.steps()}, {0, extents_of(value)[graph::kX]}}};
    const bool whole =
        place_of(value) == Fit::Place::at_hand || place_of(value) == Fit::Place::kept;
    return whole ? graph::whole_box(extents_of(value)) : footprints_[slot].held[value];
  }

  Array buffer(int value, int slot) const {
    if (place_of(value) == Fit::Place::at_hand) return home(value);
    const std::int64_t offset = fit_.buffers[value].offset +
                                (place_of(value) == Fit::Place::ring ? slot * fit_.slot_bytes : 0);
    const Extents sizes = sizes_of(held(value, slot));
    const std::size_t element = context_.graph.fields[pass_.values()[value].field].type->size;
    return transfer::packed_array(context_.memory + offset, static_cast<std::int64_t>(element), 1,
                                  sizes, sizes[graph::kX]);
  }

  Array part_of(int value, int slot, const Box& part) const {
    return buffer(value, slot).part(place_in(held(value, slot), part, extents_of(value)));
  }

  void trace(Turn turn) {
    if (turn.chunk == traced_chunks_)
      pass_.trace(fit_.grid, traced_chunks_++, footprints_[turn.slot]);
  }

  /// What the chunk before has brought to the device does not cross the link again.
  Succession succession_at(int value, Turn turn) const {
    const int earlier = (turn.slot + fit_.slots - 1) % fit_.slots;
    const bool follows = turn.chunk > 0 && earlier != turn.slot;
    return succession(follows ? held(value, earlier) : Box{}, held(value, turn.slot),
                      extents_of(value));
  }

  /// In the upload lane these copies would leave the link idle. Only kernels read a slot's sources,
  /// and those of its last chunk are earlier in this queue.
  void hand_on(Turn turn, device::Queue& queue) {
    const Turn next{turn.chunk + 1, (turn.slot + 1) % fit_.slots};
    trace(next);
    for (int value = 0; value < std::ssize(fit_.buffers); ++value) {
      if (pass_.values()[value].role != ChunkPass::Role::source ||
          place_of(value) != Fit::Place::ring)
        continue;
      const Succession shared = succession_at(value, next);
      if (is_empty(shared.shared_now)) continue;
      transfer::Copy(buffer(value, next.slot).part(shared.shared_now),
                     buffer(value, turn.slot).part(shared.shared_before))
          .enqueue(queue);
    }
  }

  void submit(const ChunkPass::Launch& launch, const Slab& slab, int slot) {
    const plan::Group& group = launch.regions.group();
    for (int port = 0; port < std::ssize(launch.values); ++port) {
      const int value = launch.values[port];
      if (value == kNone) continue;
      arrays_[group.ports[port].field] = buffer(value, slot);
      origins_[group.ports[port].field] =
          is_kept_trace(value) ? Extents{0, 0, step_, 0}
                               : origin_for(held(value, slot), launch.regions.touched(port, slab),
                                            extents_of(value));
    }
    Portion portion{slab.box, {0, 1}, step_ + launch.step};
    if (group.collector.stage != kNone) portion.shares = slab.shares;
    context_.dispatcher.launch_portion(launch.group, {arrays_, origins_}, portion);
  }

  const PassContext& context_;
  const ChunkPass& pass_;
  const Fit& fit_;
  std::span<const Array> homes_;
  std::int64_t step_;
  std::vector<Footprint> footprints_;  // by slot
  std::int64_t traced_chunks_ = 0;
  // By field, for the launch at hand.
  std::vector<Array> arrays_;
  std::vector<Extents> origins_;
};

}  // namespace

void run_pass(const PassContext& context, const ChunkPass& pass, const Fit& fit,
              std::span<const Array> homes, std::int64_t step) {
  PassRun run(context, pass, fit, homes, step);
  const auto is_stored = [&](const ChunkPass::Value& value) {
    return homes[value.field].store != nullptr;
  };
  if (std::ranges::any_of(pass.values(), is_stored)) announce_reads(PassRun(run), fit.slots);
  context.engine.run(run, fit.slots);
}

}  // namespace headrace::execute
