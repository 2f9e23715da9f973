// A chain of box filters.
#pragma once

#include <cstddef>
#include <vector>

#include <headrace/pipeline.hpp>

namespace box {

/// A float holds the sum of this many 16-bit samples exactly.
constexpr int kMaxSize = 256;
constexpr std::size_t kMaxBoxes = 16;

/// Input "image" and output "result" are grids of T: `uint8_t`, `uint16_t` or `float`. Frames and
/// colour channels go on the batch axis. A box of size k covers the offsets -k/2 .. k-1-k/2.
template <class T>
headrace::Pipeline pipeline(const std::vector<int>& sizes);

}  // namespace box
