#include "halide_peer.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <HalideRuntimeCuda.h>
#include <fmt/core.h>

#include "gpu.hpp"
#include "shared_library.hpp"

// Every release gives these functions, and halide_buffer_t, the form that this header does.
#define RUNTIME(function) module_.find<decltype(function)>(#function)

namespace bench {
namespace {

std::string& reported_error() {
  static std::string text;
  return text;
}

void check_halide(const std::string& call, int status) {
  const std::string text = std::exchange(reported_error(), "");
  if (status != 0) {
    throw std::runtime_error(
        fmt::format("{} returned {}: {}", call, status, text.substr(0, text.find('\n'))));
  }
}

class HalideRunner {
 public:
  HalideRunner(const std::filesystem::path& module, const Workload& workload,
               const hr::Device& device)
      : module_(module, RTLD_LOCAL),
        pipeline_(workload.halide),
        entry_(module_.find<int(void**)>(pipeline_.name + "_argv")) {
    connect_runtime();
    for (const Array& array : workload.inputs) inputs_.push_back(wrap(array, *array.memory));
    for (const Array& array : workload.outputs) outputs_.push_back(wrap(array, *array.memory));
    if (workload.steps) {
      const Array& state = workload.outputs.front();
      spare_ = wrap(state, spare_memory_.emplace(device, state.memory->size()));
    }
  }

  /// Steps alternate between the spare array and the output, and end in the output.
  void enqueue(std::optional<std::int64_t> steps) {
    if (steps && *steps % pipeline_.steps_per_call != 0) {
      throw std::logic_error(fmt::format("{} cannot take {} steps", pipeline_.name, *steps));
    }
    std::vector<void*> arguments = inputs_;
    arguments.insert(arguments.end(), outputs_.begin(), outputs_.end());
    void*& target = arguments[inputs_.size()];
    for (std::int64_t left = steps ? *steps / pipeline_.steps_per_call : 1; left > 0; --left) {
      target = left % 2 == 1 ? outputs_.front() : spare_;
      check_halide(pipeline_.name, entry_(arguments.data()));
      arguments.front() = target;
    }
  }

 private:
  struct Wrapped {
    std::vector<halide_dimension_t> axes;
    halide_buffer_t buffer{};
  };

  void connect_runtime() {
    // The hooks return through C, so the session must not first open, and throw, inside them.
    gpu::drain();
    RUNTIME(halide_set_error_handler)([](void*, const char* text) { reported_error() += text; });
    RUNTIME(halide_set_cuda_acquire_context)
    ([](void*, void** context, bool) {
      *context = gpu::context();
      return 0;
    });
    RUNTIME(halide_set_cuda_release_context)([](void*) { return 0; });
    RUNTIME(halide_set_cuda_get_stream)
    ([](void*, void*, void** stream) {
      *stream = gpu::stream();
      return 0;
    });
    check_halide("reusing allocations", RUNTIME(halide_reuse_device_allocations)(nullptr, true));
    // The runtime reads this when a pipeline's first call loads its kernels.
    const std::string registers = std::to_string(pipeline_.max_registers);
    if (setenv("HL_CUDA_JIT_MAX_REGISTERS", registers.c_str(), 1) != 0) {
      throw std::system_error(errno, std::generic_category(), "setenv");
    }
  }

  halide_buffer_t* wrap(const Array& layout, hr::Buffer<std::byte>& memory) {
    auto& [axes, buffer] = wrapped_.emplace_back();
    const hr::Shape& shape = layout.shape;
    std::int32_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {  // Halide's first axis is the dense one
      axes.emplace_back(0, static_cast<std::int32_t>(shape[axis]), stride);
      stride *= axes.back().extent;
    }
    buffer.type = halide_type_t(layout.floating ? halide_type_float : halide_type_uint,
                                static_cast<std::uint8_t>(8 * layout.element_size));
    buffer.dimensions = static_cast<std::int32_t>(axes.size());
    buffer.dim = axes.data();
    const auto address = reinterpret_cast<std::uint64_t>(memory.data());
    check_halide("wrapping " + layout.name,
                 RUNTIME(halide_cuda_wrap_device_ptr)(nullptr, &buffer, address));
    return &buffer;
  }

  SharedLibrary module_;  // closing it frees Halide's kernels and its pool of device memory
  HalidePipeline pipeline_;
  int (*entry_)(void**);
  std::deque<Wrapped> wrapped_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::optional<hr::Buffer<std::byte>> spare_memory_;
  void* spare_ = nullptr;
};

}  // namespace

std::vector<std::filesystem::path> halide_modules() {
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::vector<std::filesystem::path> modules;
  for (const auto& file : std::filesystem::directory_iterator(root / "lib")) {
    if (file.path().filename().string().starts_with("halide-")) modules.push_back(file.path());
  }
  if (modules.empty()) throw std::runtime_error("no Halide module in " + (root / "lib").string());
  std::ranges::sort(modules);
  return modules;
}

Contender halide_in_graph(const std::filesystem::path& module, const Workload& workload,
                          const hr::Device& device) {
  const auto runner = std::make_shared<HalideRunner>(module, workload, device);
  return [runner](std::optional<std::int64_t> steps) {
    // Loading kernels and allocating are illegal in a capture, so plain runs do them first.
    // Halide's
    // pool of buffers takes several to settle.
    for (int run = 0; run < 10; ++run) runner->enqueue(steps);
    gpu::drain();
    return gpu::capture([&] { runner->enqueue(steps); });
  };
}

}  // namespace bench
