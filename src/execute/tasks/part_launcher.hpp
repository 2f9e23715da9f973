// The device memory of a workspace's parts, and their launches.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "execute/tasks/part_call.hpp"

namespace headrace::execute {

class PartLauncher {
 public:
  /// What `reserve` takes of the device's memory. `kernels` is by kernel.
  static std::int64_t bytes_for(const Prepared& prepared,
                                std::span<const device::Kernel* const> kernels);
  /// Everything that can fail for want of memory.
  void reserve(const Prepared& prepared, std::span<const device::Kernel* const> kernels,
               device::Backend& backend, device::Queue& queue);

  const PartImage& image_of(const PreparedPart& part) const {
    return *residences_[part.number - 1].image;
  }
  /// Valid until the next call. `trace` has room for the call's tasks, or is null.
  device::Launch launch_of(const PreparedPart& part, const PartCall& call, kernels::Stall* stall,
                           kernels::TraceRecord* trace, device::Queue& queue);

 private:
  /// A part's tables stay on the device from run to run, and each launch leaves its state zeroed.
  struct Residence {
    const device::Kernel* kernel = nullptr;
    std::shared_ptr<const PartImage> image;
    std::shared_ptr<void> memory;
    /// Those in `memory`, if the launch cannot carry them.
    std::vector<std::byte> arguments;
    /// After the last copy from `image` or `arguments`.
    std::shared_ptr<device::Event> copied;
  };

  std::vector<Residence> residences_;
  std::vector<std::byte> bytes_;
};

}  // namespace headrace::execute
