#pragma once

namespace headrace::test {

/// Calls of `operator new` on this thread.
long heap_allocations();

}  // namespace headrace::test
