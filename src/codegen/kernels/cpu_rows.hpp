// What both CPU kinds share: plain memory, and loops over rows that the compiler can vectorise.
#pragma once

#include "codegen/kernels/evaluate.hpp"

// A row's iterations are independent, whatever its pointers look like.
#ifdef __clang__
#define HEADRACE_VECTORISE _Pragma("clang loop vectorize(assume_safety)")
#else
#define HEADRACE_VECTORISE _Pragma("GCC ivdep")
#endif

// The entry point, which calls the glue's `run_parts`.
#define HEADRACE_CPU_ENTRY                                                                         \
  extern "C" void headrace_kernel(const void* arguments, long block, long blocks, void* scratch) { \
    run_parts(*static_cast<const ::headrace::kernels::AllArguments*>(arguments),                   \
              {static_cast<unsigned>(block), static_cast<unsigned>(blocks)},                       \
              static_cast<char*>(scratch));                                                        \
  }

namespace headrace::kernels {

struct CpuMemory {
  template <class T>
  static T load(const char* address) {
    return *reinterpret_cast<const T*>(address);
  }
  template <class T>
  static void load_row(const char* address, Cells<T, 1>& row) {
    row[0] = load<T>(address);
  }
  template <class T>
  static void store_row(char* address, const Cells<T, 1>& row) {
    *reinterpret_cast<T*>(address) = row[0];
  }
};

/// Calls `visit` with the first element of each row of `box`.
template <class Visit>
void for_each_row(const Box& box, Visit visit) {
  for (Index w = box.begin[0]; w < box.end[0]; ++w) {
    for (Index z = box.begin[kZ]; z < box.end[kZ]; ++z) {
      for (Index y = box.begin[kY]; y < box.end[kY]; ++y) {
        visit(Point{box.first_frame, {{w, z, y, box.begin[kX]}}});
      }
    }
  }
}

}  // namespace headrace::kernels
