#include <algorithm>
#include <array>
#include <utility>

#include "device/cuda/cuda_backend.hpp"
#include "flow/deadline/frame_caller.hpp"
#include "flow/deadline/stage.hpp"
#include "flow/hybrid/section_work.hpp"

namespace headrace::flow {
namespace {

/// A slot holds a batch.
class GpuStage final : public StreamStage, SectionWork {
 public:
  GpuStage(const StreamStage::Setting& stream, const Section& section,
           std::unique_ptr<transfer::Engine> engine)
      : SectionWork({stream.wiring, section, *engine, stream.failure,
                     engine->reserve(section.lasting_bytes +
                                     section.slot_bytes * kStreamSlots * stream.most_frames),
                     kStreamSlots, stream.most_frames}),
        backend_(stream.backend),
        ring_(stream.ring),
        engine_(std::move(engine)) {
    for_each_node([&](const Node& node, std::byte* lasting) {
      for (Flight& flight : flights_) {
        // Each call of a Program has its own outcome to wait for.
        const FrameCaller caller(stream.wiring, node, stream.layout.shapes, lasting);
        flight.callers.emplace_back(caller.batches() ? 1 : stream.most_frames, caller);
      }
    });
    reset();
    clear_arrays_of_functions();
  }

  bool is_timed() const override { return true; }

  // The first takes every slot, so that the stream finds nothing still to be allocated.
  void rehearse(int frames) override {
    rehearsed_ = {0, frames};
    rehearsals_ = std::exchange(warm_, true) ? 1 : kStreamSlots;
    next_ = {};
    run();
  }

  void tune(const TuneOptions& options) override {
    for (std::vector<FrameCaller>& callers : flights_.front().callers) {
      if (callers.front().node().spec->program) callers.front().tune(options);
    }
  }

  void reset() override { fill_lasting_arrays(); }

  void serve(Traffic& traffic, int stage) override {
    device::cuda::bind_thread(backend_);
    traffic_ = &traffic;
    stage_ = stage;
    next_ = {};
    run();
  }

 private:
  struct Flight {
    Frames frames;
    Traffic::Clock::time_point sent;
    /// By node, and then by frame.
    std::vector<std::vector<FrameCaller>> callers;
  };

  std::byte* frame_address(int slot, int wire, int frame) const {
    return address(slot, wire) + frame * ring_.frame_bytes(wire);
  }

  // Rehearsals read them unwritten.
  void clear_arrays_of_functions() {
    const Wiring& wiring = setting().wiring;
    for (const int wire : setting().section.held) {
      const int writer = wiring.wires[wire].writer;
      if (writer < setting().section.begin || wiring.nodes[writer].spec->program) continue;
      for (int slot = 0; slot < kStreamSlots; ++slot) {
        fill_bytes(address(slot, wire), nullptr, setting().frames * ring_.frame_bytes(wire),
                   &engine_->link());
      }
    }
  }

  Frames next_frames(const Traffic::Order& order) {
    if (traffic_ != nullptr) return traffic_->take(stage_, order);
    if (rehearsals_ == 0) return {};
    --rehearsals_;
    return rehearsed_;
  }

  // A part batch gains nothing by queueing behind two others, so it stays and grows.
  bool has_next(std::int64_t under_way) override {
    next_ = next_frames({.waits = false, .only_full = under_way > 1});
    return next_.count > 0;
  }

  bool take(int slot) override {
    Flight& flight = flights_[slot];
    flight.frames = next_.count > 0 ? std::exchange(next_, {}) : next_frames({});
    flight.sent = Traffic::Clock::now();
    return flight.frames.count > 0;
  }

  // In two parts, if the frames wrap around the ring.
  void add_copies(int slot, int wire, const Copies& copies) override {
    const auto [first, count] = flights_[slot].frames;
    for (int done = 0; done < count;) {
      const std::int64_t frames =
          std::min<std::int64_t>(count - done, ring_.adjacent(first + done));
      copies.add(ring_.address(wire, first + done), frame_address(slot, wire, done),
                 frames * ring_.frame_bytes(wire));
      done += static_cast<int>(frames);
    }
  }

  void launch(int slot, device::Queue& queue) override {
    Flight& flight = flights_[slot];
    for (std::vector<FrameCaller>& callers : flight.callers) {
      const int together = callers.front().batches() ? flight.frames.count : 1;
      for (int frame = 0; frame < flight.frames.count; frame += together) {
        FrameCaller& caller =
            callers[frame].on(together, [&](int wire) { return frame_address(slot, wire, frame); });
        if (traffic_ != nullptr) {
          caller.call(ring_.number(flight.frames.first + frame), &queue);
        } else if (caller.node().spec->program) {
          caller.call(0, &queue);
        }
      }
    }
  }

  void finish(int slot) override {
    Flight& flight = flights_[slot];
    for (std::vector<FrameCaller>& callers : flight.callers) {
      for (FrameCaller& caller : callers)
        traffic_ != nullptr ? caller.finish() : caller.finish_rehearsal();
    }
    if (traffic_ == nullptr) return;
    const auto now = Traffic::Clock::now();
    const auto began = std::max(flight.sent, std::exchange(last_retired_, now));
    traffic_->finish(stage_, flight.frames, now - began);
  }

  device::Backend& backend_;
  FrameRing& ring_;
  std::unique_ptr<transfer::Engine> engine_;
  std::array<Flight, kStreamSlots> flights_{};
  Frames next_;
  Traffic::Clock::time_point last_retired_;

  /// Null while it rehearses.
  Traffic* traffic_ = nullptr;
  int stage_ = 0;
  Frames rehearsed_;
  int rehearsals_ = 0;
  bool warm_ = false;
};

}  // namespace

std::unique_ptr<StreamStage> make_gpu_stage(const StreamStage::Setting& setting,
                                            const Section& section) {
  auto engine = std::make_unique<transfer::Engine>(setting.backend, transfer::Budget{});
  engine->queue().use_own_stream();
  return std::make_unique<GpuStage>(setting, section, std::move(engine));
}

}  // namespace headrace::flow
