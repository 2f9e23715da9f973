#pragma once

#include <headrace/headrace.hpp>

namespace cli {

/// Tunes with progress on standard error. Ctrl-C ends the search with the best plan so far.
headrace::Tuning tune_aloud(const headrace::Program& program, const headrace::Bindings& inputs,
                            const headrace::Bindings& outputs, double seconds);

}  // namespace cli
