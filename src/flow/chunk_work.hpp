// One run of a chunked loop, as the transfer engine sees it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "flow/chunk_tuner.hpp"
#include "flow/split_array.hpp"
#include "transfer/engine.hpp"

namespace headrace::flow {

using ChunkBody =
    std::function<void(device::Queue&, IndexRange, std::span<const detail::LoopWindow>)>;

std::int64_t lasting_bytes(std::span<const SplitArray> arrays);
/// The arrays have to outlive the result.
LoopCosts costs_of(std::span<const SplitArray> arrays, Interval range);

/// `memory` has the arrays' lasting bytes and then a ring, from which each chunk takes its windows.
/// The rows that two chunks share pass through the lasting bytes in the compute lane, so they
/// cross the link once and keep what was written to them.
class ChunkWork final : public transfer::Work {
 public:
  ChunkWork(std::span<const SplitArray> arrays, Interval range, const ChunkBody& body,
            ChunkTuner& tuner, std::byte* memory);

  bool may_upload() override;
  bool upload(transfer::Turn turn, transfer::Transfer& copies) override;
  void compute(transfer::Turn turn, device::Queue& queue) override;
  void download(transfer::Turn turn, transfer::Transfer& copies) override;

  /// Its counts of chunks and of bytes moved.
  const LoopReport& report() const { return report_; }

 private:
  struct Flight {
    Interval chunk;
    ChunkSetting setting;
    Interval ring_bytes;
    const transfer::Transfer* download = nullptr;
  };
  /// One array during one chunk.
  struct Seat {
    const SplitArray& array;
    Interval rows;
    transfer::Array window;
    std::byte* lasting;
  };

  Flight next_flight() const;
  Flight& flight_of(transfer::Turn turn);
  void retire_finished();
  template <class Visit>
  void for_each_seat(const Flight& flight, Visit visit) const;

  std::span<const SplitArray> arrays_;
  Interval range_;
  const ChunkBody& body_;
  ChunkTuner& tuner_;
  std::byte* memory_;
  std::byte* ring_;
  std::int64_t next_iteration_;
  std::int64_t next_ring_byte_ = 0;
  std::deque<Flight> flights_;
  std::vector<detail::LoopWindow> windows_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  LoopReport report_;
};

}  // namespace headrace::flow
