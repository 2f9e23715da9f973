#pragma once

#include <stdexcept>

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

/// A fault in Headrace itself.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace headrace
