#include <fmt/core.h>

#include <cstddef>
#include <limits>

#include <headrace/buffer.hpp>
#include <headrace/error.hpp>

#include "device/backend.hpp"

namespace headrace::detail {

std::shared_ptr<void> allocate(const Device& device, Memory memory, std::size_t count,
                               std::size_t element_size) {
  if (count > std::numeric_limits<std::ptrdiff_t>::max() / element_size) {
    throw OutOfMemory(
        fmt::format("Buffer: cannot allocate {} elements of {} bytes", count, element_size));
  }
  return internals(device)->allocate(count * element_size, memory);
}

void copy_bytes(const Device& device, std::span<std::byte> to, std::span<const std::byte> from) {
  if (to.size() != from.size()) {
    throw Error(fmt::format("Buffer: cannot copy {} bytes into {} bytes", from.size(), to.size()));
  }
  if (to.empty()) return;
  const auto queue = internals(device)->make_queue();
  queue->copy(to.data(), from.data(), to.size());
  queue->record()->wait();
}

}  // namespace headrace::detail
