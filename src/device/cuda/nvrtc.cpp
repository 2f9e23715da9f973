#include "device/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <type_traits>
#include <utility>

#include <headrace/error.hpp>

#include "device/cancellation.hpp"
#include "device/cuda/api.hpp"
#include "device/cuda/negated_extrema.hpp"
#include "device/cuda/nvrtc_process.hpp"
#include "device/system.hpp"

namespace headrace::device::cuda {

struct NvrtcLibrary : Nvrtc {
  int major = 0;
  int minor = 0;
  std::filesystem::path path;
  std::string identity;
  std::vector<int> architectures;

  std::pair<int, int> version() const { return {major, minor}; }

  template <class... Parameters>
  void call(Function<int(Parameters...)> Nvrtc::*function,
            std::type_identity_t<Parameters>... arguments) const {
    const int result = (this->*function).address(arguments...);
    if (result != kNvrtcSuccess) {
      throw Error(fmt::format("{} failed: {}", (this->*function).name,
                              nvrtcGetErrorString.address(result)));
    }
  }
};

namespace {

constexpr std::pair kOldestNvrtc{12, 3};
constexpr std::pair kFirstNvrtcToKeepNegations{13, 4};

std::optional<NvrtcLibrary> open_nvrtc_file(const std::string& file) {
  void* handle = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  NvrtcLibrary library;
  if (bind_functions(library, [&](const char* symbol) { return ::dlsym(handle, symbol); })) {
    return std::nullopt;
  }
  library.call(&Nvrtc::nvrtcVersion, &library.major, &library.minor);
  int count = 0;
  library.call(&Nvrtc::nvrtcGetNumSupportedArchs, &count);
  library.architectures.resize(static_cast<std::size_t>(count));
  library.call(&Nvrtc::nvrtcGetSupportedArchs, library.architectures.data());

  Dl_info info{};
  ::dladdr(reinterpret_cast<void*>(library.nvrtcVersion.address), &info);
  library.path = info.dli_fname;
  library.identity = file_identity(library.path);
  // NVRTC opens this by its bare name, which fails off the search path unless it is loaded already.
  const std::string builtins =
      fmt::format("libnvrtc-builtins.so.{}.{}", library.major, library.minor);
  ::dlopen((library.path.parent_path() / builtins).c_str(), RTLD_NOW | RTLD_LOCAL);
  return library;
}

/// The first of that major release that is new enough, else one that is not.
std::optional<NvrtcLibrary> open_nvrtc(int major) {
  const std::string name = fmt::format("libnvrtc.so.{}", major);
  std::optional<NvrtcLibrary> library = open_nvrtc_file(name);
  for (const std::string& toolkit :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (toolkit.empty() || (library && library->version() >= kOldestNvrtc)) continue;
    if (auto other = open_nvrtc_file(fmt::format("{}/lib64/{}", toolkit, name))) library = other;
  }
  return library;
}

const NvrtcLibrary* choose_nvrtc(int architecture, int newest) {
  static std::mutex mutex;
  static auto& opened = *new std::map<int, std::optional<NvrtcLibrary>>;
  const std::lock_guard lock(mutex);
  std::vector<std::string> reasons;
  for (int major = std::min(newest, NvrtcCompiler::kNewestRelease); major >= kOldestNvrtc.first;
       --major) {
    if (!opened.contains(major)) opened[major] = open_nvrtc(major);
    const std::optional<NvrtcLibrary>& library = opened[major];
    if (!library) {
      reasons.push_back(fmt::format(
          "libnvrtc.so.{} is not on the library path, nor under CUDA_HOME or /usr/local/cuda",
          major));
    } else if (library->version() < kOldestNvrtc) {
      reasons.push_back(fmt::format("{} is NVRTC {}.{}, and Headrace needs {}.{} or later",
                                    library->path.string(), major, library->minor,
                                    kOldestNvrtc.first, kOldestNvrtc.second));
    } else if (std::ranges::count(library->architectures, architecture) == 0) {
      reasons.push_back(fmt::format("NVRTC {}.{} does not know it", major, library->minor));
    } else {
      return &*library;
    }
  }
  throw Error(fmt::format("no NVRTC of CUDA {} or older compiles for sm_{}: {}", newest,
                          architecture, fmt::join(reasons, "; ")));
}

int number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  const std::size_t digits = std::min(text.find_first_of("0123456789", at), text.size());
  int number = 0;
  std::from_chars(text.data() + digits, text.data() + text.size(), number);
  return number;
}

// The assembler reports each function as "Function properties for NAME", "N bytes stack frame, ..."
// and, for a kernel, "Used N registers, ..., N bytes cumulative stack size" if it has a stack.
void read_assembler_report(Cubin& cubin) {
  const std::string_view log = cubin.log;
  const std::string heading = fmt::format("Function properties for {}", codegen::kEntryPoint);
  const std::string_view report = log.substr(std::min(log.find(heading), log.size()));
  cubin.registers = number_after(report, "Used ");
  cubin.local_bytes = number_after(report, heading);
  if (const auto total = report.find(" bytes cumulative stack"); total != std::string_view::npos) {
    cubin.local_bytes = number_after(report.substr(report.rfind(',', total)), ",");
  }
}

std::vector<std::string> nvrtc_options(int architecture, const codegen::Source& source) {
  return {fmt::format("--gpu-architecture=sm_{}", architecture), "-std=c++20", "-default-device",
          "--ptxas-options=-v", source.exact ? "--fmad=false" : "--fmad=true"};
}

std::string nvrtc_settings(int architecture, const codegen::Source& source) {
  // The last word sets these kernels apart from those that were stored without the guards.
  return fmt::format("{}{}", fmt::join(nvrtc_options(architecture, source), " "),
                     fuses_extrema(architecture) ? " guarded-extrema" : "");
}

struct NvrtcOutput {
  Cubin cubin;
  std::string ptx;
};

NvrtcOutput run_nvrtc(const NvrtcLibrary& nvrtc, int architecture, const codegen::Source& source) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  std::set<std::string_view> seen;
  for (const auto* files : {&source.headers, &source.prelude}) {
    for (const codegen::SourceFile& file : *files) {
      if (!seen.insert(file.name).second) continue;
      names.push_back(file.name.c_str());
      texts.push_back(file.text.c_str());
    }
  }
  _nvrtcProgram* program = nullptr;
  nvrtc.call(&Nvrtc::nvrtcCreateProgram, &program, source.text.c_str(), "headrace_kernel.cu",
             static_cast<int>(names.size()), texts.data(), names.data());
  const auto destroy = [&](_nvrtcProgram* owned) { nvrtc.nvrtcDestroyProgram.address(&owned); };
  const std::unique_ptr<_nvrtcProgram, decltype(destroy)> owner(program, destroy);

  std::vector<std::string> words = nvrtc_options(architecture, source);
  // NVRTC's own cache would duplicate ours, and skip the assembler with its report.
  if (nvrtc.major >= 13) words.emplace_back("--no-cache");
  // Leaves out declarations that no kernel uses.
  if (nvrtc.version() >= std::pair{12, 4}) words.emplace_back("--minimal");
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(word.c_str());
  const int result = nvrtc.nvrtcCompileProgram.address(program, static_cast<int>(pointers.size()),
                                                       pointers.data());

  const auto fetch = [&](auto get_size, auto get_bytes) {
    std::size_t size = 0;
    nvrtc.call(get_size, program, &size);
    std::string bytes(size, '\0');
    nvrtc.call(get_bytes, program, bytes.data());
    return bytes;
  };
  Cubin cubin;
  cubin.log = fetch(&Nvrtc::nvrtcGetProgramLogSize, &Nvrtc::nvrtcGetProgramLog);
  std::erase(cubin.log, '\0');
  if (result == kNvrtcErrorCompilation) {
    throw CompileError("NVRTC could not compile a kernel:\n" + cubin.log);
  }
  if (result != kNvrtcSuccess) {
    throw CompileError(fmt::format("nvrtcCompileProgram failed: {}\n{}",
                                   nvrtc.nvrtcGetErrorString.address(result), cubin.log));
  }
  cubin.bytes = fetch(&Nvrtc::nvrtcGetCUBINSize, &Nvrtc::nvrtcGetCUBIN);
  read_assembler_report(cubin);
  std::string module = fetch(&Nvrtc::nvrtcGetPTXSize, &Nvrtc::nvrtcGetPTX);
  std::erase(module, '\0');
  return {std::move(cubin), std::move(module)};
}

/// NVRTC takes no PTX, but passes inline assembly on as it is. So the module goes between the end
/// of one empty function and the start of another. The driver's assembler would not do: it may be
/// missing, or too old for this PTX.
codegen::Source source_of_ptx(std::string_view module, bool exact) {
  codegen::Source source;
  source.exact = exact;
  source.text = R"(extern "C" __global__ void headrace_before() { asm volatile("ret; }\n)";
  for (const char c : module) {
    if (c == '"' || c == '\\') source.text += '\\';
    source.text += c == '\n' ? std::string_view("\\n") : std::string_view(&c, 1);
  }
  source.text += R"(\n.func headrace_after() {"); })";
  return source;
}

/// What follows the directives that name the version and the target.
std::string_view without_header(std::string_view module) {
  return module.substr(module.find('\n', module.find(".address_size")));
}

}  // namespace

NvrtcCompiler::NvrtcCompiler(int architecture, int newest)
    : architecture_(architecture), library_(choose_nvrtc(architecture, newest)) {}

std::string NvrtcCompiler::version() const {
  return fmt::format("{}.{}", library_->major, library_->minor);
}

std::string NvrtcCompiler::path() const { return library_->path; }

std::optional<std::string> NvrtcCompiler::identity() const { return library_->identity; }

std::string NvrtcCompiler::settings(const codegen::Source& source) const {
  return nvrtc_settings(architecture_, source);
}

std::string AbsentNvrtc::settings(const codegen::Source& source) const {
  return nvrtc_settings(architecture_, source);
}

std::string AbsentNvrtc::compile(const codegen::Source& /*source*/) const {
  throw Error("the GPU needs NVRTC for a kernel that is not in a bundle or the kernel cache: " +
              reason_);
}

std::string NvrtcCompiler::compile(const codegen::Source& source) const {
  if (CancellationScope::current().stop_possible()) return compile_apart(*this, source);
  return compile_with_report(source).bytes;
}

Cubin NvrtcCompiler::compile_with_report(const codegen::Source& source) const {
  auto [cubin, module] = run_nvrtc(*library_, architecture_, source);
  if (fuses_extrema(architecture_) && library_->version() < kFirstNvrtcToKeepNegations) {
    if (const auto guarded = guard_negated_extrema(without_header(module))) {
      cubin = run_nvrtc(*library_, architecture_, source_of_ptx(*guarded, source.exact)).cubin;
      cubin.guarded = true;
    }
  }
  return cubin;
}

}  // namespace headrace::device::cuda
