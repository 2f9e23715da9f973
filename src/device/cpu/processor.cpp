#include "device/cpu/processor.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>

#include "device/parallel.hpp"

namespace headrace::device::cpu {
namespace {

// The system reports no memory speed, and a clock that varies from run to run; plans should not.
constexpr double kTypicalCyclesPerSecond = 3e9;
constexpr double kTypicalCoreBytesPerSecond = 10e9;
constexpr double kTypicalSocketBytesPerSecond = 200e9;
constexpr std::size_t kTypicalCoreCacheBytes = std::size_t{512} << 10;

std::map<std::string, std::string> first_processor_fields() {
  std::map<std::string, std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    fields[line.substr(0, line.find_first_of("\t:"))] = line.substr(colon + 2);
  }
  return fields;
}

std::size_t cache_size_or(int name, std::size_t otherwise) {
  const long bytes = ::sysconf(name);
  return bytes > 0 ? static_cast<std::size_t>(bytes) : otherwise;
}

Processor inspect_processor(int threads) {
  auto fields = first_processor_fields();
  Processor result;
  result.model = fields["model name"].empty() ? "CPU" : fields["model name"];
  for (const char* name : {"vendor_id", "cpu family", "model", "flags", "CPU part", "Features"}) {
    result.features += fields[name] + '\n';
  }
  plan::Machine& machine = result.machine;
  machine.cores = threads;
  machine.cycles_per_second = kTypicalCyclesPerSecond;
  machine.bytes_per_second =
      std::min(machine.cores * kTypicalCoreBytesPerSecond, kTypicalSocketBytesPerSecond);
  machine.scratch_bytes = cache_size_or(_SC_LEVEL2_CACHE_SIZE, kTypicalCoreCacheBytes);
  machine.cache_bytes = cache_size_or(_SC_LEVEL3_CACHE_SIZE, machine.scratch_bytes);
  return result;
}

}  // namespace

const Processor& processor() {
  const int threads = worker_threads();
  thread_local const Processor* latest = nullptr;
  if (latest != nullptr && latest->machine.cores == threads) return *latest;
  static std::mutex mutex;
  static auto& by_threads = *new std::map<int, Processor>;
  const std::lock_guard lock(mutex);
  if (!by_threads.contains(threads)) by_threads[threads] = inspect_processor(threads);
  latest = &by_threads[threads];
  return *latest;
}

}  // namespace headrace::device::cpu
