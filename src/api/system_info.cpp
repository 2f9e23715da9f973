#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>

#include <headrace/device.hpp>
#include <headrace/error.hpp>

#include "device/cgroup.hpp"
#include "device/cpu/host_compiler.hpp"
#include "device/cpu/processor.hpp"
#include "device/cuda/cuda_backend.hpp"
#include "device/disk_cache.hpp"
#include "tune/store.hpp"

namespace headrace {
namespace {

using Info = nlohmann::ordered_json;

// Every NVRTC that we load knows it, so it finds one on a machine with no GPU.
constexpr int kCommonArchitecture = 80;

Info device_info(const std::string& name, const std::string& model, const plan::Machine& machine) {
  Info info;
  info["name"] = name;
  info["model"] = model;
  info["cores"] = machine.cores;
  info["scratch_bytes"] = machine.scratch_bytes;
  info["cache_bytes"] = machine.cache_bytes;
  return info;
}

Info gpu_info(const device::cuda::Gpu& gpu) {
  Info info = device_info(fmt::format("cuda:{}", gpu.index), gpu.model, gpu.machine);
  info["memory_bytes"] = gpu.memory_bytes;
  if (gpu.peak_bytes_per_second > 0) info["peak_bytes_per_second"] = gpu.peak_bytes_per_second;
  info["watchdog"] = gpu.machine.has_watchdog;
  info["architecture"] = fmt::format("sm_{}", gpu.architecture);
  info["driver"] = fmt::format("{}.{}", gpu.driver_version / 1000, gpu.driver_version % 1000 / 10);
  try {
    info["nvrtc"] = device::cuda::compiler_for(gpu).version();
  } catch (const Error& error) {
    info["unavailable"] = error.what();
  }
  return info;
}

Info compilers_info() {
  Info info;
  const auto host = device::cpu::find_host_compiler();
  info["host"] = host ? Info(host->string()) : Info();
  try {
    info["nvrtc"] = device::cuda::NvrtcCompiler(kCommonArchitecture).path();
  } catch (const Error&) {
    info["nvrtc"] = nullptr;
  }
  return info;
}

Info cache_info() {
  const auto cache = device::DiskCache::from_environment();
  const device::DiskCache::Usage usage = cache.usage();
  Info info;
  info["directory"] = cache.directory().string();
  info["entries"] = usage.entries;
  info["bytes"] = usage.bytes;
  info["limit_bytes"] = cache.limit();
  if (const auto reason = cache.prepare()) info["unavailable"] = *reason;
  return info;
}

}  // namespace

std::string system_info() {
  Info info;
  const device::cpu::Processor& cpu = device::cpu::processor();
  info["devices"].push_back(device_info("cpu", cpu.model, cpu.machine));
  info["devices"].back()["memory_bytes"] = device::host_memory_bytes();
  try {
    const int count = device::cuda::gpu_count();
    if (count == 0) info["cuda_unavailable"] = "the driver shows no GPU";
    for (int index = 0; index < count; ++index) {
      info["devices"].push_back(gpu_info(device::cuda::inspect_gpu(index)));
    }
  } catch (const Error& error) {
    info["cuda_unavailable"] = error.what();
  }
  info["threads"] = cpu.machine.cores;
  info["compilers"] = compilers_info();
  info["cache"] = cache_info();
  info["plan_store"] = tuning::Store::chosen_by({}).directory().string();
  // A path need not be UTF-8.
  return info.dump(2, ' ', false, Info::error_handler_t::replace);
}

}  // namespace headrace
