// What the place of a run's arrays means for the run: which GPU takes it, and what the CPU awaits.
#pragma once

#include <memory>

#include <headrace/device.hpp>
#include <headrace/program.hpp>

namespace headrace {

class device::Locator {
 public:
  virtual ~Locator() = default;
  /// Null if any device would do. Throws if the GPU that holds it cannot be used.
  virtual std::shared_ptr<Backend> gpu_of(const void* address) const = 0;
};

/// The same device, whose programs leave it for the GPU that holds a run's arrays.
Device following_arrays(const Device& device);

/// That of the first array that is on one, or null.
std::shared_ptr<device::Backend> gpu_of_arrays(const device::Locator& locator,
                                               const Bindings& inputs, const Bindings& outputs);

/// Waits for `stream` if its work may touch one of these arrays, which the host is about to use.
void await_for_host(Stream stream, const Bindings& inputs, const Bindings& outputs);

}  // namespace headrace
