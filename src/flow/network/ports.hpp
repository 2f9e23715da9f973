// One process of a network: its ends of buffers, and the loop that its thread runs.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "flow/network/stream_buffer.hpp"

namespace headrace::flow {

class Ports {
 public:
  struct Port {
    std::string_view name;
    Access access;
    /// Null for what a step keeps or consults.
    StreamBuffer* buffer = nullptr;
  };

  /// With no node it copies what it reads to all that it writes, for an array with several readers.
  Ports(std::string name, const Node* node, bool on_gpu, WaitGraph& waits,
        device::Backend& backend);

  const Terminal& terminal() const { return terminal_; }
  const Node* node() const { return node_; }
  Stream stream() const;
  detail::Loan borrow(std::string_view name, Access access) const;

  /// All that its thread does. A failure is recorded, not thrown.
  void run(const Wiring& wiring, std::byte* lasting);

  /// One for each of a node's uses.
  std::vector<Port> ports;

 private:
  /// Null on the host.
  device::Queue* queue() const { return terminal_.on_gpu ? &terminal_.engine->queue() : nullptr; }
  /// False once all who read its outputs have ended, so that nobody can tell if it ends too.
  bool is_wanted() const;
  void repeat_step(const Wiring& wiring, std::byte* lasting) const;
  void repeat_copy() const;

  const Node* node_;
  WaitGraph& waits_;
  device::Backend& backend_;
  transfer::Engine engine_;
  Terminal terminal_;
};

}  // namespace headrace::flow
