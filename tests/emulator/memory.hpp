#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <headrace/buffer.hpp>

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
  explicit DeviceMemory(std::size_t capacity) : available_(capacity) {}

  std::shared_ptr<void> allocate(std::size_t bytes, Memory kind);
  bool is_on_device(const void* address) const;
  /// Throws if the bytes begin in an allocation and end outside it.
  void check_copy(const void* address, std::size_t bytes) const;
  /// What a kernel may touch, in order: device and pinned memory.
  std::vector<Range> ranges() const;

 private:
  struct Allocation {
    std::uintptr_t end;
    Memory kind;
  };
  const Allocation* find(const void* address) const;

  mutable std::mutex mutex_;
  std::size_t available_;
  std::map<std::uintptr_t, Allocation> allocations_;
};

}  // namespace headrace::emulator
