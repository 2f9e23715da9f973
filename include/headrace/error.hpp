#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace headrace {

/// A request that cannot be met. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Stage text did not compile. The message holds the compiler's report.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// The device, or `Options::memory_limit`, leaves too little memory.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// An `emit` had more items than its capacity. The run is complete, and the first items are kept.
class CapacityExceeded : public Error {
 public:
  CapacityExceeded(const std::string& message, std::int64_t needed)
      : Error(message), needed_(needed) {}

  /// The most items that any `emit` of the run had in one frame.
  std::int64_t needed() const { return needed_; }

 private:
  std::int64_t needed_;
};

/// A fault in Headrace itself.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace headrace
