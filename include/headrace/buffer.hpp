#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <headrace/device.hpp>

namespace headrace {

/// On the CPU device both kinds are ordinary memory.
enum class Memory {
  device,  ///< on the GPU: the host reaches it through `copy_from` and `copy_to` alone
  pinned,  ///< on the host, page-locked for fast transfers
};

namespace detail {

std::shared_ptr<void> allocate(const Device& device, Memory memory, std::size_t count,
                               std::size_t element_size);
void copy_bytes(const Device& device, std::span<std::byte> to, std::span<const std::byte> from);

}  // namespace detail

/// Owns `size` uninitialised elements.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer holds trivially copyable elements");

 public:
  Buffer(Device device, std::size_t size, Memory memory = Memory::device)
      : device_(std::move(device)),
        memory_(detail::allocate(device_, memory, size, sizeof(T))),
        size_(size) {}
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  std::size_t size() const { return memory_ ? size_ : 0; }

  /// Both copies need `size()` elements on the host, and are complete when they return.
  void copy_from(std::span<const T> host) {
    detail::copy_bytes(device_, std::as_writable_bytes(std::span(data(), size())),
                       std::as_bytes(host));
  }
  void copy_to(std::span<T> host) const {
    detail::copy_bytes(device_, std::as_writable_bytes(host),
                       std::as_bytes(std::span(data(), size())));
  }

 private:
  Device device_;
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

}  // namespace headrace
