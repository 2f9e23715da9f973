#include "emulator/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <headrace/error.hpp>

#include "emulator/emulator.hpp"

namespace headrace::emulator {

std::shared_ptr<void> allocate_poisoned(std::size_t bytes) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, 256, std::max<std::size_t>(bytes, 1)) != 0) {
    throw OutOfMemory(fmt::format("emulator: the host cannot allocate {} bytes", bytes));
  }
  std::memset(memory, test::kPoison, bytes);
  return {memory, std::free};
}

std::shared_ptr<void> DeviceMemory::allocate(std::size_t bytes, Memory kind) {
  const std::size_t charge = kind == Memory::device ? bytes : 0;
  if (monitor_->strikes(test::Fault::allocation))
    throw OutOfMemory("emulator: an injected lack of memory");
  const std::lock_guard lock(mutex_);
  if (charge > available_) {
    throw OutOfMemory(
        fmt::format("emulator: cannot allocate {} bytes: {} are free", bytes, available_));
  }
  const std::shared_ptr<void> storage = allocate_poisoned(bytes);
  const auto begin = reinterpret_cast<std::uintptr_t>(storage.get());
  allocations_[begin] = {begin + std::max<std::size_t>(bytes, 1), kind};
  available_ -= charge;
  test::Monitor::Gauge& gauge = kind == Memory::device ? monitor_->device : monitor_->pinned;
  const auto size = static_cast<std::int64_t>(bytes);
  gauge.peak = std::max<std::int64_t>(gauge.peak, gauge.live += size);
  return {storage.get(), [self = shared_from_this(), storage, begin, charge, &gauge, size](void*) {
            const std::lock_guard freeing(self->mutex_);
            self->allocations_.erase(begin);
            self->available_ += charge;
            gauge.live -= size;
          }};
}

const DeviceMemory::Allocation* DeviceMemory::find(const void* address) const {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  const auto after = allocations_.upper_bound(at);
  if (after == allocations_.begin() || at >= std::prev(after)->second.end) return nullptr;
  return &std::prev(after)->second;
}

bool DeviceMemory::is_on_device(const void* address) const {
  const std::lock_guard lock(mutex_);
  const Allocation* allocation = find(address);
  return allocation != nullptr && allocation->kind == Memory::device;
}

bool DeviceMemory::is_pinned(const void* address, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  const Allocation* allocation = find(address);
  return allocation != nullptr && allocation->kind == Memory::pinned &&
         bytes <= allocation->end - reinterpret_cast<std::uintptr_t>(address);
}

std::size_t DeviceMemory::available() const {
  const std::lock_guard lock(mutex_);
  return available_;
}

std::optional<Memory> DeviceMemory::checked_kind(const void* address, std::int64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const Allocation* allocation = find(address);
  if (allocation == nullptr) return std::nullopt;
  if (std::cmp_greater(bytes, allocation->end - reinterpret_cast<std::uintptr_t>(address)))
    throw Error(fmt::format("a copy of {} bytes runs past the end of an allocation", bytes));
  return allocation->kind;
}

void DeviceMemory::copy(std::byte* to, const std::byte* from, const device::Rows& rows) const {
  const auto target = checked_kind(to, (rows.count - 1) * rows.to_pitch + rows.width);
  const auto source = checked_kind(from, (rows.count - 1) * rows.from_pitch + rows.width);
  for (std::int64_t row = 0; row < rows.count; ++row)
    std::memcpy(to + row * rows.to_pitch, from + row * rows.from_pitch, rows.width);
  ++monitor_->copies;
  if (!target || !source) ++monitor_->pageable_copies;
  if ((target == Memory::device) != (source == Memory::device)) {
    (target == Memory::device ? monitor_->uploaded_bytes : monitor_->downloaded_bytes) +=
        rows.width * rows.count;
  }
}

std::vector<Range> DeviceMemory::ranges() const {
  const std::lock_guard lock(mutex_);
  std::vector<Range> ranges;
  ranges.reserve(allocations_.size());
  for (const auto& [begin, allocation] : allocations_) ranges.push_back({begin, allocation.end});
  return ranges;
}

}  // namespace headrace::emulator
