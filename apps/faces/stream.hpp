// Face detection as steps of a stream.
#pragma once

#include <string>

#include <headrace/steps.hpp>

#include "faces/faces.hpp"

namespace faces {

/// They read the array `image`, and write "faces": one `std::vector<Rect>`, as `group` gives it.
/// The cascade must outlive them. A frame in which too many windows of one size pass throws
/// `CapacityExceeded`.
headrace::Steps stream_steps(const std::string& image, const Cascade& cascade, const Search& search,
                             int min_neighbors, const headrace::Device& device,
                             const headrace::Options& options = {});

}  // namespace faces
