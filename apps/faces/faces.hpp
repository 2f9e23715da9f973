// The pipeline of face detection: a cascade at every place and scale.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <headrace/pipeline.hpp>

#include "faces/cascade.hpp"

namespace faces {

constexpr double kMinScale = 1.01;
constexpr double kMaxScale = 16;

struct Search {
  int rows;
  int columns;
  bool colour = false;
  bool equalise = false;
  /// The ratio of one level to the next.
  double scale = 1.2;
};

/// A shrunken image, and the grid of windows on it.
struct Level {
  float scale;
  int rows, columns;
  int step, window_rows, window_columns;
};

/// OpenCV's levels. An image smaller than the window has none.
std::vector<Level> levels_of(const Cascade& cascade, const Search& search);

/// Inputs: "image", of `uint8_t` or `Rgb`, and the cascade's "gates", "weaks" and "subsets". Each
/// level has an output of `capacity` rectangles, in which empty ones follow the hits. It needs
/// `Options::exact`.
headrace::Pipeline pipeline(const Cascade& cascade, const Search& search, std::int64_t capacity);
std::string hits_name(std::size_t level);

}  // namespace faces
