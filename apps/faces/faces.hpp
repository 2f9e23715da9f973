// The pipeline of face detection: a cascade at every place and scale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <headrace/pipeline.hpp>
#include <headrace/program.hpp>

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

/// The levels that one pipeline searches.
struct Pass {
  std::size_t first_level;
  std::size_t levels;
};

/// A fine scale takes several, as a pipeline has only so many stages and holds all its levels at
/// once.
std::vector<Pass> passes_of(const Cascade& cascade, const Search& search);

/// Inputs: "image", of `uint8_t` or `Rgb`, and the cascade's "gates", "weaks" and "subsets". Each
/// level of the pass, by default every level, has an output of `capacity` rectangles, in which
/// empty ones follow the hits. It needs `Options::exact`.
headrace::Pipeline pipeline(const Cascade& cascade, const Search& search, std::int64_t capacity,
                            std::optional<Pass> pass = {});
/// The same, compiled for batches of frames. A plan or bundle is that of the first pass.
headrace::Program compile_pass(const Cascade& cascade, const Search& search, std::int64_t capacity,
                               const Pass& pass, const headrace::Device& device,
                               headrace::Options options);
std::string hits_name(std::size_t level);

}  // namespace faces
