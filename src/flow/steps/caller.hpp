// Calls one node's function or Program on a token's arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "flow/steps/wiring.hpp"
#include "transfer/link.hpp"

namespace headrace::flow {

/// Of all that the node keeps and consults.
std::int64_t lasting_bytes(const Node& node);
/// Gives those arrays their first contents. The link is null for a node on the host.
void fill_lasting(const Node& node, std::byte* lasting, transfer::Link* link);
/// From the host, or zeros if `from` is null; complete on return. The link is null if `to` is on
/// the host too.
void fill_bytes(std::byte* to, void* from, std::int64_t bytes, transfer::Link* link);

/// Gives an array that a function is about to write its first contents. The queue is null on the
/// host.
void clear_written(const UseSpec& use, const detail::ViewData& array, device::Queue* queue);

/// It serves one token at a time, and allocates nothing for it.
class Caller {
 public:
  /// Callers of one node share its `lasting` memory.
  Caller(const Wiring& wiring, const Node& node, std::byte* lasting);

  const Node& node() const { return *node_; }
  /// For each use that is not lasting. `first_row` is that of a partition.
  void bind(std::size_t use, void* data, const Shape& shape, std::int64_t first_row = 0);
  /// False if a source has ended. With a GPU's queue, the work may still be under way.
  bool call(std::int64_t index, device::Queue* queue);
  /// Waits for a Program, and throws what its kernels reported.
  void finish();
  /// Of a Program, as of the latest call.
  const Bindings& inputs() const { return inputs_; }
  const Bindings& outputs() const { return outputs_; }

 private:
  const Node* node_;
  std::vector<detail::TokenArray> arrays_;
  Bindings inputs_;
  Bindings outputs_;
  /// The use of each of those, in that order.
  std::vector<std::size_t> bound_;
  std::optional<Run> run_;
};

}  // namespace headrace::flow
