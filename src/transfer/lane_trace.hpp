// The spans of the three lanes, as the thread that drives them sees their events.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>

#include "device/timeline.hpp"
#include "transfer/link.hpp"

namespace headrace::transfer {

/// A chunk's span in a lane begins once it is submitted there, has left the lane before, and the
/// chunk before has left this one. Each call concerns the next chunk of its lane.
class LaneTrace {
 public:
  explicit LaneTrace(device::Timeline& timeline) : timeline_(timeline) {}

  /// The transfers stay as they are while their chunk is under way.
  void uploading(const Transfer& transfer);
  void computing();
  void downloading(std::shared_ptr<device::Event> computed, const Transfer& transfer);

  /// Adds the spans that have ended.
  void poll();
  std::int64_t under_way() const { return std::ssize(chunks_); }
  std::int64_t compute_end() const { return lanes_[kCompute].free_since; }

 private:
  static constexpr int kUpload = 0;
  static constexpr int kCompute = 1;
  static constexpr int kDownload = 2;

  struct Chunk {
    /// The earliest begin of its next span.
    std::int64_t ready;
    const Transfer* up;
    std::int64_t compute_submitted = 0;
    std::shared_ptr<device::Event> computed{};
    const Transfer* down = nullptr;
  };
  struct Lane {
    const char* name;
    std::int64_t ended = 0;  // chunks
    std::int64_t free_since = 0;
  };

  Chunk& chunk(std::int64_t number) { return chunks_[number - lanes_[kDownload].ended]; }
  bool end_span(int lane);

  device::Timeline& timeline_;
  std::array<Lane, 3> lanes_{{{"upload"}, {"compute"}, {"download"}}};
  std::deque<Chunk> chunks_;
  std::int64_t computed_ = 0;
};

}  // namespace headrace::transfer
