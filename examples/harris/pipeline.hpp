// The corner response of Harris and Stephens, "A Combined Corner and Edge Detector", 1988.
#pragma once

#include <headrace/pipeline.hpp>

#include "stages.hpp"

namespace harris {

constexpr float kTraceWeight = 0.04F;

/// The grey "image" gives "response", which peaks at corners.
inline headrace::Pipeline pipeline() {
  namespace hr = headrace;
  hr::Pipeline p;
  const auto near = [](auto field) { return hr::around(field, 1, hr::Edge::clamp); };
  const auto image = p.input<float, 2>("image");
  const auto dx = p.stage(SobelX{}, near(image));
  const auto dy = p.stage(SobelY{}, near(image));
  const auto moment = [&](auto a, auto b) {
    return hr::at(p.stage(WindowSum{}, near(p.stage(Product{}, hr::at(a), hr::at(b)))));
  };
  const auto xx = moment(dx, dx);
  const auto yy = moment(dy, dy);
  const auto xy = moment(dx, dy);
  p.output("response", p.stage(Response{kTraceWeight}, xx, yy, xy));
  return p;
}

}  // namespace harris
