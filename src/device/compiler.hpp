#pragma once

#include <optional>
#include <string>

#include "codegen/source.hpp"

namespace headrace::device {

/// Turns a source into a binary. Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Changes when the compiler does; nothing if it is not installed.
  virtual std::optional<std::string> identity() const = 0;
  /// All else that shapes the binary of `source`: the options and the target.
  virtual std::string settings(const codegen::Source& source) const = 0;
  /// Throws `CompileError` with the compiler's report. A compiler that reads files besides the
  /// source ends the binary with them, by `append_dependencies`.
  virtual std::string compile(const codegen::Source& source) const = 0;
};

}  // namespace headrace::device
