#include "device/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <array>
#include <mutex>
#include <string>

#include <headrace/error.hpp>

namespace headrace::device::cuda {
namespace {

constexpr const char* kDriverLibrary = "libcuda.so.1";

const char* bind_driver(Driver& driver, void* library) {
  return bind_functions(driver, [&](const char* symbol) { return ::dlsym(library, symbol); });
}

Driver open_driver() {
  void* library = ::dlopen(kDriverLibrary, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw NoGpu(fmt::format("the NVIDIA driver is not installed ({})", ::dlerror()));
  }
  Driver driver;
  if (const char* missing = bind_driver(driver, library)) {
    throw Error(fmt::format("the NVIDIA driver is older than CUDA 12.3: it lacks {}", missing));
  }
  call(driver, &Driver::cuInit, 0);
  return driver;
}

unsigned long long libraries_ever_loaded() {
  unsigned long long count = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

const Driver& load_driver() {
  static const Driver driver = open_driver();
  return driver;
}

const Driver* driver_if_loaded() {
  static std::mutex mutex;
  static Driver driver;
  static bool bound = false;
  static unsigned long long libraries_seen = 0;

  const std::lock_guard lock(mutex);
  if (bound) return &driver;
  // A dlopen that fails searches the disk, so ask again only after something has been loaded.
  if (const auto libraries = libraries_ever_loaded(); libraries != libraries_seen) {
    libraries_seen = libraries;
    if (void* library = ::dlopen(kDriverLibrary, RTLD_NOW | RTLD_NOLOAD)) {
      bind_driver(driver, library);
      bound = driver.cuPointerGetAttributes.address != nullptr;
    }
  }
  return bound ? &driver : nullptr;
}

void throw_driver_error(const Driver& driver, std::string_view call, int result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  driver.cuGetErrorName.address(result, &name);
  driver.cuGetErrorString.address(result, &meaning);
  const std::string message = name != nullptr && meaning != nullptr
                                  ? fmt::format("{} failed: {} ({})", call, meaning, name)
                                  : fmt::format("{} failed with CUDA error {}", call, result);
  if (result == kErrorCaptureUnsupported)
    throw Error("nothing may wait for the GPU while a CUDA graph is being captured: " + message);
  if (result == kErrorOutOfMemory) throw OutOfMemory(message);
  if (result == kErrorNoDevice || result == kErrorStubLibrary) throw NoGpu(message);
  throw Error(message);
}

bool is_capturing(const Driver& driver, CUstream_st* stream) {
  int status = kNotCapturing;
  const int result = driver.cuStreamIsCapturing.address(stream, &status);
  if (result == kErrorCaptureImplicit) {
    throw Error(
        "the default stream cannot be used while a blocking stream is being captured in a CUDA "
        "graph; give that stream to run_async");
  }
  if (result != kSuccess || status == kNotCapturing) return false;
  if (status != kCapturing) throw Error("an earlier error has invalidated the stream's capture");
  return true;
}

Residence residence_of(const Driver& driver, const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  int gpu = 0;
  std::array attributes{kPointerMemoryType, kPointerIsManaged, kPointerDevice};
  std::array<void*, 3> values{&type, &managed, &gpu};
  if (driver.cuPointerGetAttributes.address(attributes.size(), attributes.data(), values.data(),
                                            address_of(address)) != kSuccess) {
    return {};
  }
  return {type == kMemoryTypeDevice ? std::optional(gpu) : std::nullopt, managed != 0};
}

}  // namespace headrace::device::cuda
