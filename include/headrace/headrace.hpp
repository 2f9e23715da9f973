// The whole public API. Stage headers include <headrace/numbers.hpp> and <headrace/operators.hpp>
// at most.
#pragma once

#include <headrace/buffer.hpp>
#include <headrace/chunked_loop.hpp>
#include <headrace/device.hpp>
#include <headrace/error.hpp>
#include <headrace/host_memory.hpp>
#include <headrace/numbers.hpp>
#include <headrace/observe.hpp>
#include <headrace/operators.hpp>
#include <headrace/pipeline.hpp>
#include <headrace/plan.hpp>
#include <headrace/program.hpp>
#include <headrace/random.hpp>
#include <headrace/sample.hpp>
#include <headrace/scatter.hpp>
#include <headrace/stencil.hpp>
#include <headrace/store.hpp>
#include <headrace/sweep.hpp>
#include <headrace/threads.hpp>
#include <headrace/token.hpp>
#include <headrace/trace.hpp>
#include <headrace/tune.hpp>
#include <headrace/view.hpp>
