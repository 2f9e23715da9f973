// The order in which a loop takes its steps, and the buffers that they use, for whoever runs one:
// on a device, in chunks, or over ranks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/schedule.hpp"
#include "transfer/engine.hpp"

namespace headrace::execute {

/// The steps of a loop that one launch takes.
int stride_of(const plan::Schedule& schedule, graph::LoopId loop);

/// How often a run takes a scope's fused steps, and its body. An `until` counts at its most.
struct TurnCount {
  double fused;
  double single;
};
TurnCount count_turns(const graph::Graph& graph, const plan::Schedule& schedule,
                      const graph::Sizes& sizes, graph::LoopId scope);

/// A run's arrays by field. Under a carry's `current`, `spares` has the one buffer that it needs
/// besides the loop's results.
struct CarriedArrays {
  std::span<transfer::Array> fields;
  std::span<const transfer::Array> spares;

  /// What a turn writes, if `left` turns remain with it. Turns go round the results in `ring` and
  /// the spare, so that the last one writes the first of them. By default that is the carry's own.
  const transfer::Array& written_by(const graph::Carry& carry, std::int64_t left,
                                    std::span<const graph::FieldId> ring = {}) const;
};

/// A turn is one step of a loop, or several that are taken at once. It reads what the turn before
/// wrote.
class LoopWalker {
 public:
  virtual ~LoopWalker() = default;

 protected:
  struct Turn {
    graph::Interval steps;
    /// The turns that remain, with this one.
    std::int64_t left;
  };

  /// `steps` is by loop. `fields` has each carry's spare under its `current`, and changes as loops
  /// turn.
  void begin_walk(const graph::Graph& graph, const plan::Schedule& schedule,
                  std::span<const std::int64_t> steps, std::span<transfer::Array> fields);
  const CarriedArrays& arrays() const { return arrays_; }
  void run_loop(graph::LoopId id) { walk(id, {0, steps_[id]}); }
  /// Takes a loop from its initial fields to its results. The period of an `until` comes here too.
  virtual void walk(graph::LoopId id, graph::Interval steps);
  /// Takes the watched field, or its blank, into the series as the snapshot of this number.
  virtual void keep_snapshot(graph::LoopId watch, graph::FieldId field, std::int64_t number);
  /// The slice of a series that has this number, as an array of the watched field.
  transfer::Array slice_of(graph::LoopId watch, std::int64_t number) const;

 private:
  /// The steps that a turn takes when `left` remain. It never grows as they fall.
  virtual std::int64_t stride(graph::LoopId id, std::int64_t left) const;
  /// What the first turn reads.
  virtual transfer::Array first_of(const graph::Carry& carry) const {
    return arrays_.fields[carry.initial];
  }
  /// A carry's `next` in a turn, once every `current` is in place.
  virtual transfer::Array next_of(graph::LoopId id, std::size_t carry, std::int64_t left) const;
  virtual void take_turn(graph::LoopId id, const Turn& turn) = 0;
  /// Runs what follows the period in an `until`'s body, and reads its flag.
  virtual bool test(graph::LoopId id, std::int64_t step) = 0;
  virtual void copy(graph::FieldId field, const transfer::Array& from,
                    const transfer::Array& to) = 0;

  /// The steps before the next that a watch follows.
  std::int64_t stretch_of(graph::LoopId id, graph::Interval steps) const;
  void take_snapshots(graph::LoopId id, std::int64_t taken);
  /// For the snapshots that an `until` leaves out.
  void keep_blanks(graph::LoopId until, std::int64_t taken);
  void turn_over(graph::LoopId id, std::int64_t left);
  /// Copies what the last turn wrote to the loop's results, unless it is there.
  void keep_results(graph::LoopId id);

  const graph::Graph* walked_ = nullptr;
  const plan::Schedule* schedule_ = nullptr;
  std::span<const std::int64_t> steps_;
  std::vector<transfer::Array> spares_;
  CarriedArrays arrays_;
};

/// Reads an `until`'s flag, wherever it is.
bool is_set(const transfer::Array& flag, transfer::Engine& engine);

}  // namespace headrace::execute
