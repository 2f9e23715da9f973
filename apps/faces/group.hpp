#pragma once

#include <vector>

#include "faces/stages.hpp"

namespace faces {

/// As OpenCV: merges similar hits, keeps the groups of more than `min_neighbors`, and cuts them to
/// the image. With 0 it keeps every hit. The result is sorted by x, y, width and height.
std::vector<Rect> group(std::vector<Rect> hits, int min_neighbors, int rows, int columns);

}  // namespace faces
