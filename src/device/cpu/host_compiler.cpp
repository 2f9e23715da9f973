#include "device/cpu/host_compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>
#include <string_view>
#include <utility>

#include <headrace/error.hpp>

#include "device/cpu/included_files.hpp"
#include "device/cpu/processor.hpp"
#include "device/process.hpp"
#include "device/system.hpp"

namespace headrace::device::cpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSanitizerFlags = HEADRACE_SANITIZER_FLAGS;

/// More would take the compiler many seconds.
constexpr std::int64_t kMostUnrolledTaps = 1024;

// The one symbol that a shared object exports: a pointer to its entry point.
constexpr const char* kExportedSymbol = "headrace_exported";

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

std::optional<fs::path> find_program(const fs::path& name) {
  const std::vector<std::string> directories =
      name.has_parent_path() ? std::vector<std::string>{"."} : split(environment("PATH"), ':');
  for (const std::string& directory : directories) {
    std::error_code ignored;
    fs::path path = fs::absolute(directory / name, ignored);
    if (fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string missing_compiler_message() {
  const std::string chosen = environment("HEADRACE_CXX");
  return "the CPU device needs a C++20 compiler for a kernel that is not in the kernel cache: " +
         (chosen.empty() ? "no c++, g++ or clang++ is on PATH; install one, or set HEADRACE_CXX"
                         : fmt::format("HEADRACE_CXX is '{}', which is not a program", chosen));
}

// Returns the include directory, which lies so deep that no name climbs out of `root`.
fs::path write_headers(const fs::path& root, const std::vector<codegen::SourceFile>& headers) {
  std::ptrdiff_t depth = 0;
  for (const codegen::SourceFile& header : headers) {
    const fs::path name = header.name;
    if (name.is_absolute()) {
      throw Error(fmt::format("the header '{}' must be included by a relative path", header.name));
    }
    depth = std::max(depth, std::count(name.begin(), name.end(), ".."));
  }
  fs::path directory = root;
  for (; depth > 0; --depth) directory /= "headrace_nested";
  for (const codegen::SourceFile& header : headers) {
    write_source_file(directory / header.name, header.text);
  }
  return directory;
}

void remove_every(std::string& text, const std::string& part) {
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at)) {
    text.erase(at, part.size());
  }
}

bool is_named(const fs::path& program, std::string_view part) {
  std::error_code ignored;
  return fs::canonical(program, ignored).filename().native().find(part) != std::string::npos;
}

/// A script, or a link to a program such as ccache.
bool is_wrapper(const fs::path& program) {
  std::ifstream file(program);
  return (file.get() == '#' && file.get() == '!') ||
         !(is_named(program, "++") || is_named(program, "clang"));
}

/// The compiler's version, commands and macros.
std::string called_by(const fs::path& wrapper) try {
  const TemporaryDirectory work;
  const fs::path output = work.path() / "macros";
  std::string said =
      run_compiler({wrapper, "-v", "-dM", "-E", "-x", "c++", "/dev/null", "-o", output}, output);
  said += read_output_file(output.string() + ".log").value_or("");
  remove_every(said, work.path());
  std::error_code ignored;
  remove_every(said, "-dir=" + fs::current_path(ignored).string());  // Clang's
  return said;
} catch (const CompileError&) {
  return {};  // the compile will say why
}

// dlopen takes a name it has seen for the same object, and descriptors are reused. So each path
// spells a serial number in components that lead nowhere.
std::string unique_path_of(const File& file) {
  static std::atomic<std::uint64_t> serial{1};
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = serial++; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.descriptor());
}

}  // namespace

std::optional<fs::path> find_host_compiler() {
  if (const std::string chosen = environment("HEADRACE_CXX"); !chosen.empty()) {
    return find_program(chosen);
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (auto path = find_program(name)) return path;
  }
  return std::nullopt;
}

std::vector<std::string> optimising_flags() {
  std::vector<std::string> flags{kSanitizerFlags.empty() ? "-O3" : "-O1", "-march=native",
                                 "-fno-math-errno", "-fno-trapping-math"};
#ifdef __x86_64__
  flags.emplace_back("-mprefer-vector-width=512");  // where there are such vectors
#endif
  return flags;
}

HostCompiler::HostCompiler(std::vector<std::string> flags)
    : flags_(std::move(flags)), program_(find_host_compiler()) {}

std::optional<std::string> HostCompiler::identity() const {
  const std::scoped_lock lock(mutex_);
  if (program_ && !identity_)
    identity_ = file_identity(*program_) + (is_wrapper(*program_) ? called_by(*program_) : "");
  return identity_;
}

std::vector<std::string> HostCompiler::options(const codegen::Source& source) const {
  std::vector<std::string> options = split(
      "-std=c++20 -fPIC -shared -pipe -fvisibility=hidden -fno-strict-aliasing "
      "-Wno-narrowing -Wno-psabi -Wno-attributes",
      ' ');
  options.emplace_back(source.exact ? "-ffp-contract=off" : "-ffp-contract=fast");
  if (!source.exact) options.emplace_back("-DHEADRACE_VECTOR_MATH");
  for (std::string& flag : split(kSanitizerFlags, ' ')) options.push_back(std::move(flag));
  // The sanitizers' libraries are loaded already, and linking them is slow.
  if (!kSanitizerFlags.empty()) options.insert(options.end(), {"-g1", "-nodefaultlibs"});
  // A row is vectorised only if the loops over its windows are unrolled. GCC stops at 16 taps.
  const std::int64_t taps = source.most_taps <= kMostUnrolledTaps ? source.most_taps : 0;
  options.emplace_back("--param=max-completely-peel-times=64");
  options.push_back(fmt::format("--param=max-completely-peeled-insns={}",
                                std::max<std::int64_t>(1000, 12 * taps)));
  options.insert(options.end(), flags_.begin(), flags_.end());
  return options;
}

std::string HostCompiler::settings(const codegen::Source& source) const {
  return fmt::format("{}\n{}", fmt::join(options(source), " "), processor().features);
}

std::string HostCompiler::compile(const codegen::Source& source) const {
  if (!program_) throw Error(missing_compiler_message());
  const TemporaryDirectory work;
  const fs::path directory = write_headers(work.path(), source.headers);
  const fs::path input = directory / "headrace_kernel.cpp";
  const fs::path output = work.path() / "headrace_kernel.so";
  write_source_file(
      input,
      fmt::format("{}\nextern \"C\" {{ [[gnu::visibility(\"default\")]] auto* {} = &{}; }}\n",
                  source.text, kExportedSymbol, codegen::kEntryPoint));

  std::vector<std::string> arguments = options(source);
  arguments.insert(arguments.begin(), *program_);
  if (!is_named(*program_, "clang") &&
      identity().value_or("").find("__clang__") == std::string::npos) {
    // Reordering a chain of integers loses their ranges, and the vectoriser then widens them.
    arguments.emplace_back("-fno-tree-reassoc");
#ifdef __x86_64__
    // Zen's gather instructions are slower than single loads, and nothing prefetches for them.
    if (__builtin_cpu_is("amd")) arguments.emplace_back("-mtune-ctrl=^use_gather");
#endif
    // That would put sums which stand side by side one after the other.
    if (source.interleaves) arguments.emplace_back("-fno-tree-ter");
  } else if (std::ranges::count(source.headers, "usercode/guards/library_division.hpp",
                                &codegen::SourceFile::name) > 0) {
    // Clang's own assembler would not apply the macros that guard a library's divisions.
    arguments.emplace_back("-fno-integrated-as");
  }
  const fs::path rule = work.path() / "headrace_kernel.d";
  arguments.insert(arguments.end(), {"-MD", "-MT", "kernel", "-MF", rule, "-Wp,-v"});
  arguments.insert(arguments.end(), {"-I", directory, input, "-o", output});
  try {
    const auto start = std::chrono::system_clock::now();
    std::string binary = run_compiler(std::move(arguments), output);
    const std::string log = read_output_file(output.string() + ".log").value_or("");
    append_dependencies(
        binary, included_files(read_output_file(rule).value_or(""), log, source, work.path()),
        start);
    return binary;
  } catch (const CompileError& error) {
    std::string report = without_search_list(error.what());
    remove_every(report, directory.string() + "/");
    throw CompileError(report);
  }
}

void* load_entry_point(const std::string& binary) {
  // From memory: no file system need be writable, or allow execution.
  File file(::memfd_create("headrace_kernel", MFD_CLOEXEC));
  if (!file.write_all(binary)) throw Error("cannot load a kernel: " + last_system_error());
  void* library = ::dlopen(unique_path_of(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* exported = library != nullptr ? ::dlsym(library, kExportedSymbol) : nullptr;
  if (exported == nullptr) {
    throw CompileError(fmt::format("cannot load a kernel: {}", ::dlerror()));
  }
  // A sanitizer's report reads line numbers from the file.
  if (!kSanitizerFlags.empty()) file.release();
  return *static_cast<void**>(exported);
}

}  // namespace headrace::device::cpu
