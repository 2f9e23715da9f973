#include "property/random_array.hpp"

#include <cstring>
#include <numeric>

namespace property {

namespace hr = headrace;

hr::Shape random_shape(Dice& dice, int rank, bool even) {
  std::vector<std::int64_t> extents;
  for (int axis = 1; axis < rank; ++axis) {
    extents.push_back(rank == 2   ? dice.among({1, 2, 7, 23, 37})
                      : rank == 3 ? dice.among({1, 3, 6, 9})
                                  : dice.among({1, 2, 3}));
  }
  const int wide = rank < 3 ? 3 : 1;
  extents.push_back(even ? dice.among({4, 32, 128, 104 * wide})
                         : dice.among({1, 2, 5, 31, 101 * wide}));
  return hr::Shape(extents);
}

RandomArray::RandomArray(Dice& dice, const hr::detail::Type& type, const hr::Shape& shape,
                         bool dense) {
  const auto axes = static_cast<int>(shape.size());
  std::vector<int> order(axes);
  std::iota(order.rbegin(), order.rend(), 0);
  if (!dense && axes > 1 && dice.one_in(4)) std::swap(order[0], order[dice.between(1, axes - 1)]);

  std::vector<std::int64_t> strides(axes);
  auto span = static_cast<std::int64_t>(type.size);
  for (const int axis : order) {
    if (!dense && dice.one_in(3))
      span += dice.between(1, 3) * static_cast<std::int64_t>(type.alignment);
    const bool reversed = !dense && dice.one_in(4);
    strides[axis] = reversed ? -span : span;
    if (reversed) first_ += span * (shape[axis] - 1);
    span *= shape[axis];
  }
  const auto lead = static_cast<std::int64_t>(dense ? 0 : dice.between(0, 3) * type.alignment);
  first_ += lead;
  host_.resize(lead + span);
  for (std::byte& byte : host_) byte = static_cast<std::byte>(dice.engine()());
  view_ = {nullptr, &type, shape, hr::Shape(strides), true};
}

void RandomArray::turn_into_points(Dice& dice, const hr::Shape& field) {
  for (std::size_t index = 0; index < host_.size() / sizeof(int); ++index) {
    const int last = static_cast<int>(field[index % field.size()]) - 1;
    const int coordinate = dice.among({0, last, dice.between(0, last)});
    std::memcpy(&host_[index * sizeof(int)], &coordinate, sizeof(int));
  }
}

RandomArray RandomArray::twin() const {
  RandomArray copy;
  copy.view_ = view_;
  copy.first_ = first_;
  copy.host_ = host_;
  return copy;
}

void RandomArray::move_to(const hr::Device& device) {
  device_.emplace(device, host_.size()).copy_from(host_);
}

hr::View RandomArray::view() {
  view_.data = (device_ ? device_->data() : host_.data()) + first_;
  return hr::View(view_);
}

const std::vector<std::byte>& RandomArray::bytes() {
  if (device_) device_->copy_to(host_);
  return host_;
}

}  // namespace property
