#pragma once

#include <string>

#include <headrace/headrace.hpp>

#include "support/stages.hpp"

namespace headrace::test {

/// `groups` is the JSON text of the groups, with commas between them.
inline Plan plan_of(const Device& device, const std::string& groups) {
  return Plan::from_json(R"({"format": "headrace-plan", "version": 1, "target": ")" +
                         std::string(device.name() == "cpu" ? "cpu" : "gpu") + R"(", "groups": [)" +
                         groups + "]}");
}

inline Field<float, 2> diffuse(Pipeline& p, Field<float, 2> temp, Field<float, 2> power) {
  return p.stage(sample::Diffuse{0.1F}, around(temp, 1, Edge::clamp), at(power));
}

/// "temp" and "power" give "result"; "steps" and "model" are parameters.
inline Pipeline heat_pipeline() {
  Pipeline p;
  const auto temp = p.input<float, 2>("temp");
  const auto power = p.input<float, 2>("power");
  const auto model = p.param("model", sample::Diffuse{0.1F});
  p.output("result", p.iterate(p.param("steps", 3), temp, [&](auto t) {
    return p.stage(model, around(t, 1, Edge::clamp), at(power));
  }));
  return p;
}

}  // namespace headrace::test
