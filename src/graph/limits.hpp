// What a pipeline may hold. docs/api.md states the same figures.
#pragma once

#include <cstddef>
#include <cstdint>

namespace headrace::graph {

inline constexpr int kMaxStages = 4096;
inline constexpr int kMaxReads = 32;
inline constexpr int kMaxLoopNesting = 16;
inline constexpr int kMaxOffset = 4096;
inline constexpr int kMaxExpressionTerms = 4096;
inline constexpr std::int64_t kMaxBins = 1 << 24;
/// With their corners. Kernels count them in 32 bits.
inline constexpr std::int64_t kMaxPoints = 1 << 30;
inline constexpr std::size_t kMaxElementBytes = 1024;
inline constexpr std::size_t kMaxFunctorBytes = 4096;
inline constexpr std::size_t kMaxAlignment = 16;
/// Of one array; leaves room in 64 bits for strides, padding and halos.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 44;

}  // namespace headrace::graph
