#include "halide_call.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace bench {
namespace {

std::string& reported_error() {
  static std::string text;
  return text;
}

}  // namespace

void check_halide(const std::string& call, int status) {
  const std::string text = std::exchange(reported_error(), "");
  if (status != 0) {
    throw std::runtime_error(
        fmt::format("{} returned {}: {}", call, status, text.substr(0, text.find('\n'))));
  }
}

HalideCall::HalideCall(const SharedLibrary& module, HalidePipeline pipeline,
                       const Workload& workload, const hr::Device& device, const Attach& attach)
    : module_(module),
      pipeline_(std::move(pipeline)),
      entry_(module.find<int(void**)>(pipeline_.name + "_argv")) {
  HALIDE_RUNTIME(module, halide_set_error_handler)
  ([](void*, const char* text) { reported_error() += text; });
  for (const Array& array : workload.inputs) inputs_.push_back(wrap(array, *array.memory, attach));
  for (const Array& array : workload.outputs)
    outputs_.push_back(wrap(array, *array.memory, attach));
  if (workload.steps) {
    const Array& state = workload.outputs.front();
    spare_ = wrap(state, spare_memory_.emplace(device, state.memory->size()), attach);
  }
}

void HalideCall::run(std::optional<std::int64_t> steps) {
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

halide_buffer_t* HalideCall::wrap(const Array& layout, hr::Buffer<std::byte>& memory,
                                  const Attach& attach) {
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
  attach(buffer, memory.data());
  return &buffer;
}

}  // namespace bench
