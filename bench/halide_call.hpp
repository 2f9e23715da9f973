// One of the pipelines that halide/generate.cpp compiled, bound to a workload's arrays.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <HalideRuntime.h>

#include "shared_library.hpp"
#include "workload.hpp"

// Every release gives these functions, and halide_buffer_t, the form that this header does.
#define HALIDE_RUNTIME(module, function) (module).find<decltype(function)>(#function)

namespace bench {

/// Throws with the runtime's message unless `status` is 0.
void check_halide(const std::string& call, int status);

class HalideCall {
 public:
  /// Tells a buffer where its memory is.
  using Attach = std::function<void(halide_buffer_t& buffer, std::byte* memory)>;

  HalideCall(const SharedLibrary& module, HalidePipeline pipeline, const Workload& workload,
             const hr::Device& device, const Attach& attach);

  /// Steps alternate between a spare array and the output, and end in the output.
  void run(std::optional<std::int64_t> steps);

 private:
  struct Wrapped {
    std::vector<halide_dimension_t> axes;
    halide_buffer_t buffer{};
  };

  halide_buffer_t* wrap(const Array& layout, hr::Buffer<std::byte>& memory, const Attach& attach);

  SharedLibrary module_;  // closing it frees Halide's kernels and its pool of device memory
  HalidePipeline pipeline_;
  int (*entry_)(void**);
  std::deque<Wrapped> wrapped_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::optional<hr::Buffer<std::byte>> spare_memory_;
  void* spare_ = nullptr;
};

}  // namespace bench
