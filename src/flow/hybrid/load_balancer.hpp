// Deals the tokens of a shared step out to the host and the GPU.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "flow/hybrid/parcel.hpp"
#include "flow/hybrid/sharing.hpp"

namespace headrace::flow {

/// Thread-safe.
class LoadBalancer {
 public:
  using Clock = std::chrono::steady_clock;

  LoadBalancer(Paces& paces, Sharing::Room room) : sharing_(paces, room) {
    waiting_.reserve(room.tokens);
  }

  /// Where parcels go, by `Side`. Neither may wait.
  std::array<std::function<void(Parcel&)>, 2> outlets;
  /// By `Side`; to be read after the run.
  std::array<std::int64_t, 2> dealt{};

  void arrive(Parcel& parcel) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(&parcel);
    deal();
  }

  /// The host sets `since` when its call begins.
  void finished(const Parcel& parcel) {
    const std::scoped_lock lock(mutex_);
    sharing_.finished(parcel.for_host ? Side::host : Side::gpu, weight(parcel),
                      seconds(parcel.since), seconds(Clock::now()));
    deal();
  }

 private:
  static double weight(const Parcel& parcel) { return static_cast<double>(parcel.bytes + 1); }
  static double seconds(Clock::time_point time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
  }

  void deal() {
    while (!waiting_.empty()) {
      Parcel& parcel = *waiting_.front();
      const std::optional<Side> side = sharing_.take(weight(parcel), seconds(Clock::now()));
      if (!side) return;
      waiting_.erase(waiting_.begin());
      parcel.for_host = side == Side::host;
      ++dealt[static_cast<int>(*side)];
      outlets[static_cast<int>(*side)](parcel);
    }
  }

  std::mutex mutex_;
  Sharing sharing_;
  std::vector<Parcel*> waiting_;
};

}  // namespace headrace::flow
