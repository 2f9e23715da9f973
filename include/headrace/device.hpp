#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace headrace {

namespace device {
class Backend;
class Locator;
}  // namespace device

/// Where a program runs. Copies are cheap and name the same device.
class Device {
 public:
  /// The first GPU for which kernels can be compiled, else the CPU. A program that is compiled for
  /// it runs on the GPU that holds a run's arrays, if one does.
  static Device best();
  static Device cpu();
  /// Throws, with the reason, if there is no such GPU.
  static Device cuda(int index = 0);
  /// "auto", "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  explicit Device(std::shared_ptr<device::Backend> backend,
                  std::shared_ptr<const device::Locator> locator = {})
      : backend_(std::move(backend)), locator_(std::move(locator)) {}

  /// "cpu" or "cuda:N".
  std::string name() const;
  /// The make of the processor, such as "NVIDIA H200".
  std::string model() const;

 private:
  friend const std::shared_ptr<device::Backend>& internals(const Device& device) {
    return device.backend_;
  }
  friend const std::shared_ptr<const device::Locator>& locator_of(const Device& device) {
    return device.locator_;
  }
  std::shared_ptr<device::Backend> backend_;
  /// Null for a device that the user has named.
  std::shared_ptr<const device::Locator> locator_;
};

/// Devices, limits, compilers and the kernel cache of this machine, as a JSON object.
std::string system_info();

/// Counts for this process since it began.
struct Statistics {
  std::int64_t kernels_compiled = 0;
  std::int64_t kernels_from_cache = 0;
  std::int64_t allocations = 0;  ///< of device or pinned memory
  std::int64_t plans_from_store = 0;
};
Statistics statistics();

}  // namespace headrace
