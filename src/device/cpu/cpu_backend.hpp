#pragma once

#include <memory>

#include "device/backend.hpp"

namespace headrace::device::cpu {

/// Takes its compiler and its disk cache from the environment as it is now.
std::shared_ptr<Backend> make_backend();

/// The calling thread's, until it asks again.
void* thread_scratch(std::size_t bytes);

}  // namespace headrace::device::cpu
