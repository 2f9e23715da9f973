// Calls one node on frames: a Program that keeps no state on all at once, anything else on one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>

#include <headrace/tune.hpp>

#include "flow/steps/caller.hpp"

namespace headrace::flow {

bool takes_batches(const Wiring& wiring, const Node& node, std::span<const Shape> shapes);

/// Where a Program would take a batch of its frames for a colour picture, its node gets a twin that
/// knows better. The wiring then points into the result.
std::list<StepSpec> declare_batches(Wiring& wiring);

class FrameCaller : public Caller {
 public:
  /// `shapes` are those of one frame, by wire.
  FrameCaller(const Wiring& wiring, const Node& node, std::span<const Shape> shapes,
              std::byte* lasting)
      : Caller(wiring, node, lasting),
        shapes_(shapes),
        batches_(takes_batches(wiring, node, shapes)) {}

  bool batches() const { return batches_; }

  /// `address(wire)` is that of the first frame.
  template <class Address>
  FrameCaller& on(int frames, const Address& address) {
    for (std::size_t use = 0; use < node().wires.size(); ++use) {
      if (const int wire = node().wires[use]; wire >= 0)
        bind(use, address(wire), shape_of(wire, frames));
    }
    return *this;
  }

  /// Of a Program. Made-up frames may overflow an `emit`, which is no fault of the stream's.
  void rehearse_on_host();
  void finish_rehearsal();
  void tune(const TuneOptions& options);

 private:
  Shape shape_of(int wire, int frames) const;

  std::span<const Shape> shapes_;
  bool batches_;
};

}  // namespace headrace::flow
