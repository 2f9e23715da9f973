// A plan with its compiled kernels, for a machine that has no compiler.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/backend.hpp"
#include "graph/graph.hpp"
#include "plan/plan.hpp"

namespace headrace::tuning {

struct Bundle {
  std::string pipeline;
  std::string device;
  /// A digest of the library's own kernel code, which is part of every kernel's name.
  std::string release;
  bool exact = false;
  plan::Plan plan{};
  std::vector<device::Image> kernels{};
};

/// With no plan or kernels yet.
Bundle bundle_for(const graph::Graph& graph, const device::Backend& backend, bool exact);

std::string to_bytes(const Bundle& bundle);
/// Throws if it is damaged, or of a later version.
Bundle bundle_from_bytes(std::string_view bytes);

/// Gives its plan, and supplies its kernels to this process unless another release made them.
/// Throws if it was made for anything else.
plan::Plan open_bundle(std::string_view bytes, const graph::Graph& graph,
                       const device::Backend& backend, bool exact);

}  // namespace headrace::tuning
