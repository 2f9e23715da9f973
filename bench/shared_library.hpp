#pragma once

#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace bench {

class SharedLibrary {
 public:
  SharedLibrary(const std::string& path, int flags)
      : handle_(found(dlopen(path.c_str(), RTLD_NOW | flags)), dlclose) {}

  template <class Function>
  Function* find(const std::string& name) const {
    return reinterpret_cast<Function*>(found(dlsym(handle_.get(), name.c_str())));
  }

 private:
  static void* found(void* result) {
    if (result == nullptr) throw std::runtime_error(dlerror());
    return result;
  }

  std::shared_ptr<void> handle_;
};

}  // namespace bench
