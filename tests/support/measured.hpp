// Measures the memory that a real device hands out, as the emulator measures its own.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "device/backend.hpp"
#include "support/devices.hpp"

namespace headrace::test {

class MeasuredBackend final : public device::Backend {
 public:
  MeasuredBackend(std::shared_ptr<Backend> real, std::shared_ptr<Monitor> monitor)
      : real_(std::move(real)), monitor_(std::move(monitor)) {}

  std::shared_ptr<void> allocate(std::size_t bytes, Memory memory) override {
    const std::shared_ptr<void> held = real_->allocate(bytes, memory);
    Monitor::Gauge& gauge = memory == Memory::device ? monitor_->device : monitor_->pinned;
    const auto size = static_cast<std::int64_t>(bytes);
    gauge.peak = std::max<std::int64_t>(gauge.peak, gauge.live += size);
    return {held.get(), [held, monitor = monitor_, &gauge, size](void*) { gauge.live -= size; }};
  }

  std::string name() const override { return real_->name(); }
  std::string model() const override { return real_->model(); }
  const plan::Machine& machine() const override { return real_->machine(); }
  device::Location locate(const void* address) const override { return real_->locate(address); }
  bool is_pinned(const void* address, std::size_t bytes) const override {
    return real_->is_pinned(address, bytes);
  }
  std::optional<std::size_t> free_bytes() const override { return real_->free_bytes(); }
  std::vector<std::shared_ptr<const device::Kernel>> compile(
      std::span<const codegen::Source> sources) override {
    return real_->compile(sources);
  }
  std::unique_ptr<device::Queue> make_queue() override { return real_->make_queue(); }
  std::unique_ptr<device::Capture> join_capture(void* stream) override {
    return real_->join_capture(stream);
  }

 private:
  std::shared_ptr<Backend> real_;
  std::shared_ptr<Monitor> monitor_;
};

/// A device of any kind whose allocations show in `options.monitor`.
inline Device measured_device(DeviceKind kind, const EmulatorOptions& options) {
  Device device = make_device(kind, options);
  if (kind == DeviceKind::emulator) return device;
  return Device(std::make_shared<MeasuredBackend>(internals(device), options.monitor));
}

}  // namespace headrace::test
