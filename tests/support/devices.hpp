// One test body for every device. Link headrace_emulator, and write:
//   class Copies : public test::DeviceTest {};
//   HEADRACE_ON_EVERY_DEVICE(Copies);
//   TEST_P(Copies, RoundTrip) { ... device() ... }
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include <headrace/device.hpp>
#include <headrace/error.hpp>

#include "emulator/emulator.hpp"

namespace headrace::test {

enum class DeviceKind { cpu, emulator, gpu };

inline std::optional<std::string> why_no_gpu() {
  try {
    Device::cuda();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

/// For a test with "Gpu" in its name, which gives it the label gpu.
#define HEADRACE_SKIP_WITHOUT_GPU() \
  if (const auto reason = ::headrace::test::why_no_gpu()) GTEST_SKIP() << *reason

inline Device make_device(DeviceKind kind, const EmulatorOptions& options = {}) {
  if (kind == DeviceKind::emulator) return emulated_gpu(options);
  return kind == DeviceKind::cpu ? Device::cpu() : Device::cuda();
}

inline std::string device_kind_name(const testing::TestParamInfo<DeviceKind>& info) {
  if (info.param == DeviceKind::emulator) return "Emulator";
  return info.param == DeviceKind::cpu ? "Cpu" : "Gpu";
}

class DeviceTest : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::gpu) {
      HEADRACE_SKIP_WITHOUT_GPU();
    }
    device_ = make_device(GetParam());
  }

  const Device& device() const { return *device_; }

 private:
  std::optional<Device> device_;
};

#define HEADRACE_ON_DEVICES(Suite, ...)                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), \
                           ::headrace::test::device_kind_name)

#define HEADRACE_ON_EVERY_DEVICE(Suite)                         \
  HEADRACE_ON_DEVICES(Suite, ::headrace::test::DeviceKind::cpu, \
                      ::headrace::test::DeviceKind::emulator, ::headrace::test::DeviceKind::gpu)

}  // namespace headrace::test
