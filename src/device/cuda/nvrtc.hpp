// Compiles for a GPU. Needs neither a GPU nor its driver.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "device/compiler.hpp"

namespace headrace::device::cuda {

struct Cubin {
  std::string bytes;
  std::string log;
  // Of one thread, as the assembler reports them.
  int registers = 0;
  int local_bytes = 0;  // the stack frame, which holds the spills too
  /// It was assembled a second time: see negated_extrema.hpp.
  bool guarded = false;
};

struct NvrtcLibrary;

class NvrtcCompiler : public Compiler {
 public:
  static constexpr int kNewestRelease = 13;

  /// `architecture` is 90 for sm_90. Takes the newest NVRTC, up to the major release `newest`,
  /// that is 12.3 or later and knows the architecture. Throws, with the reason, if there is none.
  explicit NvrtcCompiler(int architecture, int newest = kNewestRelease);

  /// Bypasses every cache. Throws `CompileError`.
  Cubin compile_with_report(const codegen::Source& source) const;

  /// As in "13.0".
  std::string version() const;
  std::string path() const;
  int architecture() const { return architecture_; }

  std::optional<std::string> identity() const override;
  std::string settings(const codegen::Source& source) const override;
  std::string compile(const codegen::Source& source) const override;

 private:
  int architecture_;
  const NvrtcLibrary* library_;
};

/// Stands in where there is no NVRTC, so that kernels from a bundle or the disk cache still load.
class AbsentNvrtc : public Compiler {
 public:
  AbsentNvrtc(int architecture, std::string reason)
      : architecture_(architecture), reason_(std::move(reason)) {}

  std::optional<std::string> identity() const override { return std::nullopt; }
  std::string settings(const codegen::Source& source) const override;
  std::string compile(const codegen::Source& source) const override;

 private:
  int architecture_;
  std::string reason_;
};

}  // namespace headrace::device::cuda
