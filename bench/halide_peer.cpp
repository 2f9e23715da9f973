#include "halide_peer.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <system_error>

#include <HalideRuntimeCuda.h>

#include "gpu.hpp"
#include "halide_call.hpp"

namespace bench {
namespace {

void connect_to_gpu(const SharedLibrary& module, int max_registers) {
  // The hooks return through C, so the session must not first open, and throw, inside them.
  gpu::drain();
  HALIDE_RUNTIME(module, halide_set_cuda_acquire_context)
  ([](void*, void** context, bool) {
    *context = gpu::context();
    return 0;
  });
  HALIDE_RUNTIME(module, halide_set_cuda_release_context)([](void*) { return 0; });
  HALIDE_RUNTIME(module, halide_set_cuda_get_stream)
  ([](void*, void*, void** stream) {
    *stream = gpu::stream();
    return 0;
  });
  check_halide("reusing allocations",
               HALIDE_RUNTIME(module, halide_reuse_device_allocations)(nullptr, true));
  // The runtime reads this when a pipeline's first call loads its kernels.
  if (setenv("HL_CUDA_JIT_MAX_REGISTERS", std::to_string(max_registers).c_str(), 1) != 0) {
    throw std::system_error(errno, std::generic_category(), "setenv");
  }
}

}  // namespace

std::vector<std::filesystem::path> halide_modules(const std::string& prefix) {
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::vector<std::filesystem::path> modules;
  for (const auto& file : std::filesystem::directory_iterator(root / "lib")) {
    if (file.path().filename().string().starts_with(prefix)) modules.push_back(file.path());
  }
  if (modules.empty()) throw std::runtime_error("no Halide module in " + (root / "lib").string());
  std::ranges::sort(modules);
  return modules;
}

Contender halide_in_graph(const std::filesystem::path& module, const Workload& workload,
                          const hr::Device& device) {
  const SharedLibrary library(module, RTLD_LOCAL);
  connect_to_gpu(library, workload.halide.max_registers);
  const auto runner = std::make_shared<HalideCall>(
      library, workload.halide, workload, device, [&](halide_buffer_t& buffer, std::byte* memory) {
        const auto address = reinterpret_cast<std::uint64_t>(memory);
        check_halide("wrapping an array", HALIDE_RUNTIME(library, halide_cuda_wrap_device_ptr)(
                                              nullptr, &buffer, address));
      });
  return [runner](std::optional<std::int64_t> steps) {
    // Loading kernels and allocating are illegal in a capture, so plain runs do them first.
    // Halide's pool of buffers takes several to settle.
    for (int run = 0; run < 10; ++run) runner->run(steps);
    gpu::drain();
    return gpu::capture([&] { runner->run(steps); });
  };
}

Contender halide_from_host(const std::filesystem::path& module, const Workload& workload) {
  const SharedLibrary library(module, RTLD_LOCAL);
  connect_to_gpu(library, workload.halide.max_registers);
  // Release 14 copies on the default stream, so its kernels have to go there too.
  HALIDE_RUNTIME(library, halide_set_cuda_get_stream)
  ([](void*, void*, void** stream) {
    *stream = nullptr;
    return 0;
  });
  std::vector<halide_buffer_t*> buffers;  // the inputs, the outputs, and any spare
  auto* const call = new HalideCall(library, workload.halide, workload, hr::Device::cpu(),
                                    [&](halide_buffer_t& buffer, std::byte* memory) {
                                      buffer.host = reinterpret_cast<std::uint8_t*>(memory);
                                      buffers.push_back(&buffer);
                                    });
  const std::shared_ptr<HalideCall> runner(call, [buffers, library](HalideCall* owned) {
    for (halide_buffer_t* buffer : buffers)
      HALIDE_RUNTIME(library, halide_device_free)(nullptr, buffer);
    delete owned;
  });
  const auto copy_to_host = HALIDE_RUNTIME(library, halide_copy_to_host);
  return [=, &workload](std::optional<std::int64_t> steps) {
    return [=, &workload] {
      const std::span all(buffers);
      for (halide_buffer_t* input : all.first(workload.inputs.size())) input->set_host_dirty();
      runner->run(steps);
      for (halide_buffer_t* output : all.subspan(workload.inputs.size(), workload.outputs.size()))
        check_halide("copying to the host", copy_to_host(nullptr, output));
      gpu::drain();
    };
  };
}

}  // namespace bench
