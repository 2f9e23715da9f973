#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "flow/steps/caller.hpp"

namespace headrace::flow {

/// What carries one token after another through a pipeline. One thread has it at a time.
struct Parcel {
  std::int64_t index = 0;
  /// Of all its arrays.
  std::int64_t bytes = 0;
  /// By wire.
  const std::vector<Shape>* shapes = nullptr;
  std::vector<IndexRange> rows;
  std::vector<std::byte*> on_host;

  /// By node; the second are for the host's share of a shared step.
  std::vector<Caller> callers;
  std::vector<std::optional<Caller>> host_callers;
  std::vector<std::shared_ptr<void>> objects;

  /// Within a shared step: who has it, and when the host began.
  bool for_host = false;
  std::chrono::steady_clock::time_point since;

  /// `address` gives a wire's array.
  template <class Address>
  bool call(Caller& caller, device::Queue* queue, Address address) const {
    const std::vector<int>& wires = caller.node().wires;
    for (std::size_t use = 0; use < wires.size(); ++use) {
      const int wire = wires[use];
      if (wire >= 0) caller.bind(use, address(wire), (*shapes)[wire], rows[wire].begin);
    }
    return caller.call(index, queue);
  }
  bool call_on_host(Caller& caller) const {
    return call(caller, nullptr, [&](int wire) { return on_host[wire]; });
  }
};

}  // namespace headrace::flow
