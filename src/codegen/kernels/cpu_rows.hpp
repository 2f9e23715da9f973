// What the CPU kinds share: plain memory, and loops over rows that the compiler can vectorise.
#pragma once

#include "codegen/kernels/cpu_math.hpp"
#include "codegen/kernels/pointwise.hpp"
#include "codegen/kernels/tasks.hpp"

// A row's iterations are independent, whatever its pointers look like.
#ifdef __clang__
#define HEADRACE_VECTORISE _Pragma("clang loop vectorize(assume_safety)")
#define HEADRACE_KEEP_LOOP _Pragma("clang loop unroll(disable)")
#else
#define HEADRACE_VECTORISE _Pragma("GCC ivdep")
#define HEADRACE_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

// The vectoriser has to see a row's whole body. Under a sanitizer that only triples a compile.
#ifdef __SANITIZE_ADDRESS__
#define HEADRACE_FLATTEN
#else
#define HEADRACE_FLATTEN [[gnu::flatten]]
#endif

// The entry point, which runs the glue's `Kernel`.
#define HEADRACE_CPU_ENTRY                                                                         \
  extern "C" void headrace_kernel(const void* arguments, long block, long blocks, void* scratch) { \
    ::headrace::kernels::Kernel::run<::headrace::kernels::CpuMemory, 1>(                           \
        *static_cast<const ::headrace::kernels::Kernel::Arguments*>(arguments),                    \
        {static_cast<unsigned>(block), static_cast<unsigned>(blocks)},                             \
        static_cast<char*>(scratch));                                                              \
  }

namespace headrace::kernels {

struct CpuMemory {
  static constexpr bool kVectorises = true;

  static void await_earlier_launch() {}
  static const char* opaque(const char* address) { return address; }
  static void raise(long* alarm, long value) {
    long seen = __atomic_load_n(alarm, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(alarm, &seen, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
  }
  template <class T>
  static void store(char* address, const T& value) {
    *reinterpret_cast<T*>(address) = value;
  }

  template <class T>
  static T load(const char* address) {
    return element_at(reinterpret_cast<const T*>(address));
  }
  template <class T, int Width>
  static void load_row(const char* address, Cells<T, Width>& row) {
    repeat<Width>([&](int i) { row[i] = load<T>(address + i * sizeof(T)); });
  }
  template <class T, int Width>
  static void store_row(char* address, const Cells<T, Width>& row) {
    repeat<Width>([&](int i) { store(address + i * sizeof(T), row[i]); });
  }
};

/// Calls `visit` with the first element of each row of `box`.
template <int Rank, class Visit>
void for_each_row(const Box& box, Visit visit) {
  const auto begin = [&](int axis) { return axis < kAxes - Rank ? 0 : box.begin[axis]; };
  const auto end = [&](int axis) { return axis < kAxes - Rank ? 1 : box.end[axis]; };
  for (Index w = begin(0); w < end(0); ++w) {
    for (Index z = begin(kZ); z < end(kZ); ++z) {
      for (Index y = begin(kY); y < end(kY); ++y) {
        visit(Point{box.first_frame, {{w, z, y, box.begin[kX]}}});
      }
    }
  }
}

/// Computes a direct group from `point` to `end` along x, and calls `visit(x, last node's value)`.
/// `Independent`: no call touches memory that another writes.
template <class Group, bool Independent, class Visit, class Sink = NoSink>
void compute_row(const typename Group::Arguments& arguments, const Interior& interior, Point point,
                 Index end, const Visit& visit, const Sink& sink = {}) {
  const Index fast_end =
      interior.holds_row<Group::kRank>(point) ? lesser(interior.end[kX], end) : 0;
  const auto element = [&]<int IsInterior>(Constant<IsInterior>, Index x) {
    point.at[kX] = x;
    visit(x, compute_elements < Group, CpuMemory, 1,
          IsInterior ? Known::inside : Known::nothing > (arguments, point, sink)[0]);
  };
  for (Index x = point.at[kX]; x < end;) {
    if (x < interior.begin[kX] || x >= fast_end) {
      element(Constant<0>{}, x++);
      continue;
    }
    if constexpr (Independent) {
      HEADRACE_VECTORISE
      for (; x < fast_end; ++x) element(Constant<1>{}, x);
    }
    for (; x < fast_end; ++x) element(Constant<1>{}, x);
  }
}

}  // namespace headrace::kernels
