#include "emulator/kernels.hpp"

#include <fmt/core.h>

#include <sstream>

#include <headrace/error.hpp>

#include "device/cpu/host_compiler.hpp"
#include "device/cuda/nvrtc.hpp"
#include "embedded_twin.hpp"
#include "emulator/emulator.hpp"

namespace headrace::emulator {
namespace {

constexpr int kEmulatedArchitecture = 90;

class TwinCompiler final : public device::cpu::HostCompiler {
 public:
  // The libraries are loaded already, and linking them is slow. Fibers would unbalance the call
  // stack that ThreadSanitizer keeps for a thread.
  TwinCompiler()
      : HostCompiler({"-O0", "-ffp-contract=off", "-nodefaultlibs",
                      "--param=tsan-instrument-func-entry-exit=0"}) {}

  std::string settings(const codegen::Source& source) const override {
    return HostCompiler::settings(source) + kKernelInterfaceText + kSimtTwinText;
  }

  std::string compile(const codegen::Source& source) const override {
    codegen::Source twin = source;
    const std::string replaced = "codegen/kernels/simt.hpp";
    std::erase_if(twin.headers, [&](const auto& header) { return header.name == replaced; });
    twin.headers.push_back({replaced, kSimtTwinText});
    twin.headers.push_back({"emulator/kernel_interface.hpp", kKernelInterfaceText});
    return HostCompiler::compile(twin);
  }
};

// Its "binary" is the kernel's two figures.
class FigureCompiler final : public device::cuda::NvrtcCompiler {
 public:
  FigureCompiler() : NvrtcCompiler(kEmulatedArchitecture) {}

  std::string settings(const codegen::Source& source) const override {
    return NvrtcCompiler::settings(source) + " figures";
  }

  std::string compile(const codegen::Source& source) const override {
    const device::cuda::Cubin cubin = compile_with_report(source);
    return fmt::format("{} {}", cubin.registers, cubin.local_bytes);
  }
};

device::KernelCache* new_kernel_cache(bool check_with_nvrtc) {
  const auto disk = device::DiskCache::from_environment();
  const auto load = [=](const codegen::Source& source, const std::string& binary) {
    auto kernel = std::make_shared<EmulatedKernel>();
    if (check_with_nvrtc) {
      std::istringstream(find_or_compile(FigureCompiler(), disk, source).bytes) >>
          kernel->nvrtc_registers >> kernel->nvrtc_local_bytes;
    }
    kernel->description =
        reinterpret_cast<KernelDescription (*)()>(device::cpu::load_entry_point(binary))();
    return kernel;
  };
  return new device::KernelCache(std::make_unique<TwinCompiler>(), load, disk);
}

}  // namespace

device::KernelCache& kernel_cache(bool check_with_nvrtc) {
  if (check_with_nvrtc && test::has_nvrtc()) {
    static device::KernelCache* const checked = new_kernel_cache(true);
    return *checked;
  }
  static device::KernelCache* const unchecked = new_kernel_cache(false);
  return *unchecked;
}

}  // namespace headrace::emulator

#ifdef __SANITIZE_ADDRESS__
const bool headrace::test::kAddressSanitized = true;
#else
const bool headrace::test::kAddressSanitized = false;
#endif
#ifdef __SANITIZE_THREAD__
const bool headrace::test::kSanitized = true;
#else
const bool headrace::test::kSanitized = kAddressSanitized;
#endif

bool headrace::test::has_nvrtc() {
  try {
    return emulator::FigureCompiler().identity().has_value();
  } catch (const Error&) {
    return false;
  }
}
