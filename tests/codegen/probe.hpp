// Runs a stage type, given by name, with no more glue than `append_user_code` needs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/embedded.hpp"
#include "device/backend.hpp"
#include "device/cuda/nvrtc.hpp"
#include "support/devices.hpp"
#include "usercode/user_code.hpp"

namespace headrace::test {

/// Block i applies the stage to element i of the input.
inline codegen::Source probe_source(const std::string& stage, const std::string& element,
                                    plan::Target target) {
  const bool gpu = target == plan::Target::gpu;
  codegen::Source source{
      gpu ? "#include \"codegen/kernels/simt.hpp\"\n" : "", codegen::kernel_headers(), {}, true};
  usercode::append_user_code(source, std::vector{stage, element}, target);
  source.text += R"(
    struct ProbeArguments { const headrace_types::Type1* in; void* out; };
    inline void probe(const ProbeArguments& arguments, long i) {
      auto result = headrace_types::Type0{}([&] { return arguments.in[i]; });
      static_cast<decltype(result)*>(arguments.out)[i] = result;
    })";
  source.text += gpu ? R"(
    HEADRACE_KERNEL(ProbeArguments, 32) {
      if (headrace::simt::thread_index() == 0) probe(arguments, headrace::simt::block_index());
    })"
                     : R"(
    extern "C" void headrace_kernel(const void* arguments, long block, long, void*) {
      probe(*static_cast<const ProbeArguments*>(arguments), block);
    })";
  return source;
}

template <class Out, class In>
std::vector<Out> probe(const Device& device, const std::string& stage, const std::string& element,
                       const std::vector<In>& in) {
  device::Backend& backend = *internals(device);
  const auto kernels =
      backend.compile(std::vector{probe_source(stage, element, backend.machine().target)});
  std::vector<Out> out(in.size());
  const auto device_in = backend.allocate(in.size() * sizeof(In), Memory::device);
  const auto device_out = backend.allocate(in.size() * sizeof(Out), Memory::device);
  void* const arguments[] = {device_in.get(), device_out.get()};

  const auto queue = backend.make_queue();
  queue->copy(device_in.get(), in.data(), in.size() * sizeof(In));
  queue->launch({kernels[0].get(), std::ssize(in), 32, 0, std::as_bytes(std::span(arguments))});
  queue->copy(out.data(), device_out.get(), in.size() * sizeof(Out));
  queue->record()->wait();
  return out;
}

/// For tests that compile for a GPU without running on one.
class NvrtcTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc_.emplace(90);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  device::cuda::Cubin compile(const std::string& stage, const std::string& element) const {
    return nvrtc_->compile_with_report(probe_source(stage, element, plan::Target::gpu));
  }

 private:
  std::optional<device::cuda::NvrtcCompiler> nvrtc_;
};

/// The message of the `Error` that `action` throws.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace headrace::test
