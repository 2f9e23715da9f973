#include "emulator/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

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
  const std::lock_guard lock(mutex_);
  if (charge > available_) {
    throw OutOfMemory(
        fmt::format("emulator: cannot allocate {} bytes: {} are free", bytes, available_));
  }
  const std::shared_ptr<void> storage = allocate_poisoned(bytes);
  const auto begin = reinterpret_cast<std::uintptr_t>(storage.get());
  allocations_[begin] = {begin + std::max<std::size_t>(bytes, 1), kind};
  available_ -= charge;
  return {storage.get(), [self = shared_from_this(), storage, begin, charge](void*) {
            const std::lock_guard freeing(self->mutex_);
            self->allocations_.erase(begin);
            self->available_ += charge;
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

void DeviceMemory::check_copy(const void* address, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  const Allocation* allocation = find(address);
  if (allocation && bytes > allocation->end - reinterpret_cast<std::uintptr_t>(address)) {
    throw Error(fmt::format("a copy of {} bytes runs past the end of an allocation", bytes));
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
