#include "api/placement.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "device/backend.hpp"
#include "device/cuda/driver.hpp"

namespace headrace {
namespace {

namespace cuda = device::cuda;

/// The first answer that `ask` gives for an array's address. An empty array may have any address.
template <class Ask>
auto first_answer(const Bindings& inputs, const Bindings& outputs, Ask ask) {
  for (const Bindings* bindings : {&inputs, &outputs}) {
    for (const auto& [name, view] : *bindings) {
      if (internals(view).store != nullptr || std::ranges::count(view.shape(), 0) > 0) continue;
      if (auto answer = ask(internals(view).data)) return answer;
    }
  }
  return decltype(ask(nullptr)){};
}

class CudaLocator final : public device::Locator {
 public:
  explicit CudaLocator(bool from_cpu) : from_cpu_(from_cpu) {}

  std::shared_ptr<device::Backend> gpu_of(const void* address) const override {
    const cuda::Driver* driver = cuda::driver_if_loaded();
    if (driver == nullptr) return nullptr;
    const cuda::Residence residence = residence_of(*driver, address);
    // The CPU was chosen for want of a usable GPU, and it can touch managed memory.
    if (!residence.gpu || (residence.managed && from_cpu_)) return nullptr;
    return internals(Device::cuda(*residence.gpu));
  }

 private:
  bool from_cpu_;
};

/// The GPU with which the host shares this address.
std::optional<int> sharing_gpu(const cuda::Driver& driver, const void* address, bool or_pinned) {
  unsigned type = 0;
  unsigned managed = 0;
  int gpu = 0;
  std::array attributes{cuda::kPointerMemoryType, cuda::kPointerIsManaged, cuda::kPointerDevice};
  std::array<void*, 3> values{&type, &managed, &gpu};
  // A driver that is not initialised fails here, and has no work under way.
  driver.cuPointerGetAttributes.address(attributes.size(), attributes.data(), values.data(),
                                        cuda::address_of(address));
  const bool is_shared = managed != 0 || (or_pinned && type == cuda::kMemoryTypeHost);
  return is_shared ? std::optional(std::max(gpu, 0)) : std::nullopt;
}

}  // namespace

Device following_arrays(const Device& device) {
  const bool is_cpu = internals(device)->machine().target == plan::Target::cpu;
  return Device(internals(device), std::make_shared<CudaLocator>(is_cpu));
}

std::shared_ptr<device::Backend> gpu_of_arrays(const device::Locator& locator,
                                               const Bindings& inputs, const Bindings& outputs) {
  return first_answer(inputs, outputs, [&](const void* data) { return locator.gpu_of(data); });
}

// By the driver alone: a GPU for which no kernel can be compiled has no backend.
void await_for_host(Stream stream, const Bindings& inputs, const Bindings& outputs) {
  const cuda::Driver* driver = cuda::driver_if_loaded();
  if (driver == nullptr) return;
  if (stream != nullptr && is_capturing(*driver, stream))
    throw Error("the run cannot be captured in a CUDA graph: its program is for the CPU");
  const std::optional<int> gpu = first_answer(inputs, outputs, [&](const void* data) {
    return sharing_gpu(*driver, data, stream != nullptr);
  });
  if (!gpu) return;
  int handle = 0;
  cuda::Context context{driver, nullptr};
  call(*driver, &cuda::Driver::cuDeviceGet, &handle, *gpu);
  call(*driver, &cuda::Driver::cuDevicePrimaryCtxRetain, &context.handle, handle);
  const cuda::CurrentContext current(context);
  call(*driver, &cuda::Driver::cuStreamSynchronize, stream);
}

}  // namespace headrace
