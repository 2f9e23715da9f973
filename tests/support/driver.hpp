#pragma once

#include <dlfcn.h>

namespace headrace::test {

/// Calls a function of the driver that the library has no use for.
template <class... Parameters>
int call_driver(const char* symbol, Parameters... arguments) {
  void* address = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), symbol);
  return reinterpret_cast<int (*)(Parameters...)>(address)(arguments...);
}

}  // namespace headrace::test
