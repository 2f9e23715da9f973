#include "box/box.hpp"

#include <cstdint>

#include <fmt/core.h>
#include <headrace/error.hpp>

#include "box/stages.hpp"

namespace box {

namespace hr = headrace;

namespace {

template <class Result, class T>
hr::Field<Result, 2> blur(hr::Pipeline& p, hr::Field<T, 2> image, int size) {
  if (size < 1 || size > kMaxSize) {
    throw hr::Error(fmt::format("box size {} is not between 1 and {}", size, kMaxSize));
  }
  const hr::Bounds reach(-size / 2, size - 1 - size / 2);
  const auto rows = p.stage(Mean<1, float>{}, hr::around(image, {{0, 0}, reach}, hr::Edge::clamp));
  return p.stage(Mean<0, Result>{}, hr::around(rows, {reach, {0, 0}}, hr::Edge::clamp));
}

}  // namespace

template <class T>
hr::Pipeline pipeline(const std::vector<int>& sizes) {
  if (sizes.empty() || sizes.size() > kMaxBoxes) {
    throw hr::Error(fmt::format("give 1 to {} box sizes, not {}", kMaxBoxes, sizes.size()));
  }
  hr::Pipeline p;
  const auto image = p.input<T, 2>("image");
  if (sizes.size() == 1) {
    p.output("result", blur<T>(p, image, sizes.front()));
    return p;
  }
  auto blurred = blur<float>(p, image, sizes.front());
  for (std::size_t i = 1; i + 1 < sizes.size(); ++i) blurred = blur<float>(p, blurred, sizes[i]);
  p.output("result", blur<T>(p, blurred, sizes.back()));
  return p;
}

template hr::Pipeline pipeline<std::uint8_t>(const std::vector<int>& sizes);
template hr::Pipeline pipeline<std::uint16_t>(const std::vector<int>& sizes);
template hr::Pipeline pipeline<float>(const std::vector<int>& sizes);

}  // namespace box
