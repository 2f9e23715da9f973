#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include <headrace/error.hpp>

#include "device/cuda/api.hpp"

namespace headrace::device::cuda {

/// The machine has no driver, or the driver shows no GPU.
class NoGpu : public Error {
 public:
  using Error::Error;
};

/// Loads and initialises the driver. Throws, with the reason, if that fails.
const Driver& load_driver();

/// Null unless something in this process has loaded the driver. Never initialises it.
const Driver* driver_if_loaded();

/// Throws `OutOfMemory`, `NoGpu` or `Error`, naming the call and CUDA's error.
[[noreturn]] void throw_driver_error(const Driver& driver, std::string_view call, int result);

template <class... Parameters>
void call(const Driver& driver, Function<int(Parameters...)> Driver::*function,
          std::type_identity_t<Parameters>... arguments) {
  const int result = (driver.*function).address(arguments...);
  if (result != kSuccess) throw_driver_error(driver, (driver.*function).name, result);
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

struct Residence {
  std::optional<int> gpu;  // nothing for host memory, pinned or not
  bool managed = false;
};

/// A driver that is not initialised knows of host memory alone.
Residence residence_of(const Driver& driver, const void* address);

/// Whether a caller is capturing the stream. Throws if no work may be given to it for a capture's
/// sake. The null stream needs a current context.
bool is_capturing(const Driver& driver, CUstream_st* stream);

/// Lets this thread allocate, free, load and query while it or another captures a graph. No replay
/// needs such a call of ours to be repeated.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { driver_.cuThreadExchangeStreamCaptureMode.address(&mode_); }

  const Driver& driver_;
  int mode_ = kCaptureRelaxed;
};

/// A GPU's primary context, which is retained for good.
struct Context {
  const Driver* driver;
  CUctx_st* handle;
  /// A kernel may begin before the one it follows has ended: compute capability 9.0 and up.
  bool overlaps_launches = false;

  /// For destructors, which may run after a device fault or the driver's own exit handler.
  template <class Handle>
  void release(Function<int(Handle)> Driver::*function, Handle resource) const noexcept {
    if (resource == Handle{} || driver->cuCtxPushCurrent.address(handle) != kSuccess) return;
    {
      const RelaxedCapture relaxed(*driver);
      (driver->*function).address(resource);
    }
    CUctx_st* popped = nullptr;
    driver->cuCtxPopCurrent.address(&popped);
  }
};

/// Makes a context current for a scope, and then restores the caller's.
class CurrentContext {
 public:
  explicit CurrentContext(const Context& context) : driver_(*context.driver) {
    call(driver_, &Driver::cuCtxPushCurrent, context.handle);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    CUctx_st* popped = nullptr;
    driver_.cuCtxPopCurrent.address(&popped);
  }

 private:
  const Driver& driver_;
};

}  // namespace headrace::device::cuda
