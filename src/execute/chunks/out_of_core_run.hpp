#pragma once

#include <span>

#include "execute/call.hpp"
#include "execute/chunks/out_of_core_plan.hpp"
#include "execute/chunks/pass_run.hpp"
#include "transfer/page_pool.hpp"

namespace headrace::execute {

/// Takes each frame along the out-of-core plan. Spills in memory are allocated before anything is
/// written, and freed at the end.
void run_out_of_core(const PassContext& context, const OutOfCorePlan& out_of_core,
                     std::span<const Bound> bound, transfer::PagePool& pages);

}  // namespace headrace::execute
