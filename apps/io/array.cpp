#include "io/array.hpp"

#include <fmt/format.h>
#include <headrace/error.hpp>

namespace io {

std::size_t count_elements(const Extents& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 1) throw headrace::Error(fmt::format("an array of {} is empty", describe(shape)));
    if (extent > kMaxElements / count) {
      throw headrace::Error(fmt::format("an array of {} is over the limit of {} elements",
                                        describe(shape), kMaxElements));
    }
    count *= extent;
  }
  return count;
}

std::string describe(const Extents& shape) {
  return shape.empty() ? "one value" : fmt::to_string(fmt::join(shape, " x "));
}

std::string describe_index(const Extents& shape, std::size_t index) {
  Extents coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = static_cast<std::int64_t>(index % shape[axis]);
  }
  return fmt::format("[{}]", fmt::join(coordinates, ", "));
}

}  // namespace io
