#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/compiler.hpp"

namespace headrace::device::cpu {

/// HEADRACE_CXX, else c++, g++ or clang++ on PATH.
std::optional<std::filesystem::path> find_host_compiler();

/// Compiles to a shared object for this processor, with the sanitizers of this library.
class HostCompiler : public Compiler {
 public:
  /// `flags` choose the optimisation, and come last.
  explicit HostCompiler(std::vector<std::string> flags);

  /// A wrapper is started once, to say what it calls.
  std::optional<std::string> identity() const override;
  std::string settings(const codegen::Source& source) const override;
  std::string compile(const codegen::Source& source) const override;

 private:
  std::vector<std::string> options(const codegen::Source& source) const;

  std::vector<std::string> flags_;
  std::optional<std::filesystem::path> program_;
  mutable std::mutex mutex_;
  mutable std::optional<std::string> identity_;
};

/// The flags of the CPU device.
std::vector<std::string> optimising_flags();

/// Loads what a `HostCompiler` made, for good, and returns the address of its entry point.
void* load_entry_point(const std::string& binary);

}  // namespace headrace::device::cpu
