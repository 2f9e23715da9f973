// An unsharp mask on interleaved RGB bytes.
#pragma once

#include <headrace/pipeline.hpp>

#include "stages.hpp"

namespace unsharp {

constexpr float kAmount = 1.5F;

/// "image" gives "sharp".
inline headrace::Pipeline pipeline() {
  namespace hr = headrace;
  hr::Pipeline p;
  const auto image = p.input<Rgb, 2>("image");
  const auto down = p.stage(Blur<1, 0>{}, hr::around(image, {{-3, 3}, {0, 0}}, hr::Edge::clamp));
  const auto blurred = p.stage(Blur<0, 1>{}, hr::around(down, {{0, 0}, {-3, 3}}, hr::Edge::clamp));
  p.output("sharp", p.stage(Sharpen{kAmount}, hr::at(image), hr::at(blurred)));
  return p;
}

}  // namespace unsharp
