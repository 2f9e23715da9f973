#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <headrace/buffer.hpp>

#include "device/backend.hpp"
#include "emulator/monitor.hpp"

namespace headrace::emulator {

/// Aligned to 256, and not a byte longer than asked, so that AddressSanitizer sees an overrun.
std::shared_ptr<void> allocate_poisoned(std::size_t bytes);

struct Range {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// The allocations of one emulated GPU. Thread-safe.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  DeviceMemory(std::size_t capacity, std::shared_ptr<test::Monitor> monitor)
      : monitor_(std::move(monitor)), available_(capacity) {}

  std::shared_ptr<void> allocate(std::size_t bytes, Memory kind);
  bool is_on_device(const void* address) const;
  bool is_pinned(const void* address, std::size_t bytes) const;
  std::size_t available() const;
  /// Throws if either side begins in an allocation and ends outside it.
  void copy(std::byte* to, const std::byte* from, const device::Rows& rows) const;
  /// What a kernel may touch, in order: device and pinned memory.
  std::vector<Range> ranges() const;

 private:
  struct Allocation {
    std::uintptr_t end;
    Memory kind;
  };
  const Allocation* find(const void* address) const;
  /// Nothing for ordinary memory.
  std::optional<Memory> checked_kind(const void* address, std::int64_t bytes) const;

  std::shared_ptr<test::Monitor> monitor_;
  mutable std::mutex mutex_;
  std::size_t available_;
  std::map<std::uintptr_t, Allocation> allocations_;
};

}  // namespace headrace::emulator
