#include <fmt/core.h>

#include <charconv>
#include <map>
#include <mutex>

#include <headrace/device.hpp>
#include <headrace/error.hpp>

#include "api/placement.hpp"
#include "device/counters.hpp"
#include "device/cpu/cpu_backend.hpp"
#include "device/cuda/cuda_backend.hpp"
#include "device/note.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace {

int gpu_count_or_zero() {
  try {
    return device::cuda::gpu_count();
  } catch (const device::cuda::NoGpu&) {
    return 0;
  } catch (const Error& error) {
    device::note_once(fmt::format("not using any GPU: {}", error.what()));
    return 0;
  }
}

// Backends are never destroyed: static objects and other threads may use them during exit.
Device shared_gpu(int index) {
  static std::mutex mutex;
  static auto& devices = *new std::map<int, Device>;
  const std::lock_guard lock(mutex);
  if (const auto found = devices.find(index); found != devices.end()) return found->second;
  return devices.emplace(index, Device(device::cuda::make_backend(index))).first->second;
}

}  // namespace

Device Device::cpu() {
  static const Device* const instance = new Device(device::cpu::make_backend());
  return *instance;
}

Device Device::cuda(int index) {
  try {
    return shared_gpu(index);
  } catch (const Error& error) {
    rethrow_saying(fmt::format("cannot use the GPU cuda:{}: {}", index, error.what()));
  }
}

Device Device::best() {
  const int count = gpu_count_or_zero();
  for (int index = 0; index < count; ++index) {
    try {
      device::cuda::compiler_for(device::cuda::inspect_gpu(index));
      return following_arrays(shared_gpu(index));
    } catch (const Error& error) {
      const std::string subject = fmt::format("not using the GPU cuda:{}", index);
      device::note_once(subject, fmt::format("{}: {}", subject, error.what()));
    }
  }
  return following_arrays(cpu());
}

Device Device::parse(std::string_view name) {
  if (name == "auto") return best();
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view kPrefix = "cuda:"; name.starts_with(kPrefix)) {
    const std::string_view digits = name.substr(kPrefix.size());
    int index = 0;
    const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), index);
    if (error == std::errc() && rest == digits.end() && digits[0] != '-') return cuda(index);
  }
  throw Error(fmt::format("unknown device '{}': expected auto, cpu, cuda or cuda:N", name));
}

std::string Device::name() const { return backend_->name(); }
std::string Device::model() const { return backend_->model(); }

Statistics statistics() {
  const device::Counters& counters = device::counters();
  return {counters.kernels_compiled, counters.kernels_from_cache, counters.allocations,
          counters.plans_from_store};
}

}  // namespace headrace
