#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <headrace/headrace.hpp>

#include "device/backend.hpp"
#include "graph/builder.hpp"
#include "plan/pipelining.hpp"

namespace headrace::test {

/// Every model under every scheduler that the device has.
inline std::vector<plan::Part> every_part(const Device& device) {
  if (internals(device)->machine().target == plan::Target::cpu) return {plan::Part{}};
  std::vector<plan::Part> parts;
  for (const auto model : {plan::Model::megakernel, plan::Model::coarse, plan::Model::fine}) {
    for (const auto scheduler : {plan::Scheduler::counter, plan::Scheduler::timer,
                                 plan::Scheduler::event, plan::Scheduler::ticket})
      parts.push_back({model, scheduler});
  }
  return parts;
}

inline Plan public_plan(plan::Plan data) {
  return Plan(std::make_shared<plan::Plan>(std::move(data)));
}

}  // namespace headrace::test
