#pragma once
#define HEADRACE_GPU_RATES(X) X(unused, 1)
namespace headrace::kinds {
struct GpuRates {
  double unused = 1;
};
}  // namespace headrace::kinds
