#pragma once

#include <string>

#include "execute/kernel_set.hpp"

namespace headrace::execute {

/// `set` is loaded, with a kernel for every group.
std::string explain(const Prepared& prepared, const graph::Sizes& sizes, const KernelSet& set,
                    const device::Backend& backend);

}  // namespace headrace::execute
