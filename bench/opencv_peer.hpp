#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "faces/faces.hpp"

namespace bench {

/// The faces in a grey frame on the host, in no fixed order.
using FindFaces = std::function<std::vector<faces::Rect>(const std::uint8_t* frame)>;

FindFaces opencv_detector(const std::string& cascade_file, const faces::Search& search,
                          int min_neighbors, int threads);

}  // namespace bench
