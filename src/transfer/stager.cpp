#include "transfer/stager.hpp"

#include <algorithm>
#include <cstring>

namespace headrace::transfer {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{1} << 20;

bool is_dense(const Array& array) { return array == dense_like(array, array.data); }

/// Calls `visit(address, bytes, offset)` for pieces of the array that do not straddle a slot.
template <class Visit>
void for_each_piece(const Array& array, Visit visit) {
  std::size_t offset = 0;
  for_each_run(array, [&](std::byte* run, std::size_t bytes) {
    while (bytes > 0) {
      const std::size_t piece = std::min(bytes, kSlotBytes - offset % kSlotBytes);
      visit(run, piece, offset);
      run += piece;
      offset += piece;
      bytes -= piece;
    }
  });
}

}  // namespace

void Stager::prepare(device::Backend& backend, const Array& host) {
  if (!slot_ && !is_dense(host)) slot_ = backend.allocate(kSlotBytes, Memory::pinned);
}

void Stager::upload(device::Queue& queue, const Array& host, std::byte* device) {
  const auto total = static_cast<std::size_t>(host.bytes());
  if (is_dense(host)) return queue.copy(device, host.data, total);
  for_each_piece(host, [&](const std::byte* piece, std::size_t bytes, std::size_t offset) {
    const std::size_t filled = offset % kSlotBytes + bytes;
    std::memcpy(slot() + offset % kSlotBytes, piece, bytes);
    if (filled < kSlotBytes && offset + bytes < total) return;
    queue.copy(device + offset + bytes - filled, slot(), filled);
    queue.record()->wait();
  });
}

void Stager::download(device::Queue& queue, const std::byte* device, const Array& host) {
  const auto total = static_cast<std::size_t>(host.bytes());
  if (is_dense(host)) return queue.copy(host.data, device, total);
  for_each_piece(host, [&](std::byte* piece, std::size_t bytes, std::size_t offset) {
    if (offset % kSlotBytes == 0) {
      queue.copy(slot(), device + offset, std::min(kSlotBytes, total - offset));
      queue.record()->wait();
    }
    std::memcpy(piece, slot() + offset % kSlotBytes, bytes);
  });
}

}  // namespace headrace::transfer
