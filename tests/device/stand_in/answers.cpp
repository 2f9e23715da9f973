#include <cstring>

#include "device/stand_in/machine.hpp"

namespace {

constexpr int kInvalidValue = 1;

template <class Value>
int answer(Value* place, Value value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
extern "C" {

headrace::test::StandInMachine* stand_in_machine() {
  static headrace::test::StandInMachine machine;
  return &machine;
}

int cuInit(unsigned /*flags*/) { return stand_in_machine()->init_result; }
int cuDriverGetVersion(int* version) { return answer(version, stand_in_machine()->driver_version); }
int cuDeviceGet(int* handle, int index) { return answer(handle, index); }

int cuDeviceGetCount(int* count) {
  return answer(count, static_cast<int>(stand_in_machine()->gpus.size()));
}

int cuDeviceGetName(char* name, int size, int /*gpu*/) {
  std::strncpy(name, "Stand-in", size);
  return 0;
}

int cuDeviceGetAttribute(int* value, int which, int gpu) {
  const auto& attributes = stand_in_machine()->gpus.at(gpu);
  return attributes.contains(which) ? answer(value, attributes.at(which)) : kInvalidValue;
}

int cuDevicePrimaryCtxRetain(CUctx_st** /*context*/, int /*gpu*/) {
  return stand_in_machine()->context_result;
}

int nvrtcVersion(int* major, int* minor) {
  *major = 12;
  return answer(minor, stand_in_machine()->nvrtc_minor);
}

int nvrtcGetNumSupportedArchs(int* count) { return answer(count, 2); }

int nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = 61;
  return answer(&architectures[1], 80);
}
}
// NOLINTEND(readability-identifier-naming)
