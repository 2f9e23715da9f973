// Every function of the driver and of NVRTC, doing nothing. answers.cpp overrides some.
#include "device/cuda/api.hpp"

#define HEADRACE_DEFINE_IDLE(name, suffix, ...)                 \
  extern "C" [[gnu::weak]] int idle_##name() asm(#name suffix); \
  extern "C" int idle_##name() { return 0; }

HEADRACE_DRIVER_FUNCTIONS(HEADRACE_DEFINE_IDLE)
HEADRACE_NVRTC_FUNCTIONS(HEADRACE_DEFINE_IDLE)
