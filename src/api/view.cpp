#include <headrace/view.hpp>

#include <algorithm>

#include "graph/fail.hpp"
#include "graph/limits.hpp"
#include "graph/region.hpp"

namespace headrace {

Shape::Shape(std::span<const std::int64_t> values) : size_(values.size()) {
  if (size_ > kMaxAxes) fail("a shape has {} axes; the limit is {}", size_, kMaxAxes);
  std::ranges::copy(values, values_.begin());
}

std::int64_t Shape::elements() const {
  double bound = 1;
  for (const std::int64_t extent : *this) {
    if (extent < 0) fail("the shape {} has a negative extent", graph::to_string(*this));
    bound *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  }
  if (bound > static_cast<double>(graph::kMaxElements)) {
    fail("the shape {} has more than {} elements", graph::to_string(*this), graph::kMaxElements);
  }
  return std::ranges::count(*this, 0) > 0 ? 0 : static_cast<std::int64_t>(bound);
}

Shape detail::dense_strides(const Shape& extents, std::size_t element_size) {
  static_cast<void>(extents.elements());  // refuses extents that would overflow
  std::array<std::int64_t, Shape::kMaxAxes> strides{};
  auto stride = static_cast<std::int64_t>(element_size);
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= extents[axis];
  }
  return Shape(std::span(strides).first(extents.size()));
}

void detail::require_elements(const Shape& extents, std::size_t available) {
  if (static_cast<std::size_t>(extents.elements()) != available) {
    fail("view: the shape {} has {} elements, but the container has {}", graph::to_string(extents),
         extents.elements(), available);
  }
}

}  // namespace headrace
