#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "device/backend.hpp"
#include "transfer/array.hpp"

namespace headrace::transfer {

/// Moves host arrays with any strides to and from dense device memory. A dense array goes in one
/// copy; any other is packed through a pinned slot, and the call waits for the queue.
class Stager {
 public:
  /// Takes the pinned slot now if `host` will need it, so that the copies cannot run out of memory.
  void prepare(device::Backend& backend, const Array& host);

  void upload(device::Queue& queue, const Array& host, std::byte* device);
  void download(device::Queue& queue, const std::byte* device, const Array& host);

 private:
  std::byte* slot() const { return static_cast<std::byte*>(slot_.get()); }

  std::shared_ptr<void> slot_;
};

}  // namespace headrace::transfer
