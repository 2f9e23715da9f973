// Takes tokens through one section on the transfer engine. It does so on a thread of its own, which
// makes every call to the device, so that no oneTBB worker waits for the GPU.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "flow/hybrid/parcel.hpp"
#include "flow/hybrid/section_work.hpp"

namespace headrace::flow {

class DeviceSection final : SectionWork {
 public:
  /// Its thread gives every parcel to `done`, in order; after a failure, without the work.
  DeviceSection(const Setting& setting, const Layout& layout, device::Backend& backend,
                std::function<void(Parcel&)> done);
  /// Every parcel must be done.
  ~DeviceSection() override;

  void submit(Parcel& parcel);

 private:
  void serve();
  void prepare();
  /// Blocks; null once closed.
  Parcel* next_parcel();

  bool has_next(std::int64_t under_way) override;
  bool take(int slot) override;
  void add_copies(int slot, int wire, const Copies& copies) override;
  void launch(int slot, device::Queue& queue) override;
  void finish(int slot) override;

  const Layout& layout_;
  device::Backend& backend_;
  std::function<void(Parcel&)> done_;
  /// By slot.
  std::vector<Parcel*> parcels_;

  std::mutex mutex_;  // for the two that follow
  std::vector<Parcel*> waiting_;
  bool closed_ = false;
  std::condition_variable changed_;
  std::jthread thread_;
};

}  // namespace headrace::flow
