// An LBP cascade, from OpenCV's XML.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "faces/stages.hpp"

namespace faces {

constexpr std::size_t kMaxCascadeBytes = 16 << 20;
constexpr int kMaxWindowSide = 1024;
constexpr std::size_t kMaxWeaks = 20'000;

struct Cascade {
  int width = 0;
  int height = 0;
  std::vector<Gate> gates{};
  std::vector<Weak> weaks{};
  /// `kSubsetWords` for each weak classifier: a bit a pattern.
  std::vector<std::uint32_t> subsets{};
};

/// Throws, with the cause, for any other kind of cascade and for a damaged one.
Cascade parse_cascade(std::string_view xml);

}  // namespace faces
