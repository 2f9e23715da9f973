// One run's arrays and parameters, checked against the graph. Reusing a Call allocates nothing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <headrace/program.hpp>

#include "device/backend.hpp"
#include "execute/call_stores.hpp"
#include "graph/sizes.hpp"
#include "transfer/array.hpp"

namespace headrace::execute {

/// An input or output of the caller's.
struct Bound {
  graph::FieldId field;
  transfer::Array array;
  bool is_output;
  /// Or in a store, on either device.
  bool on_host;
  /// Kernels use a dense copy in the workspace: it is on the host, an output overwrites it, or a
  /// loop would read it across its rows. Snapshots go to the host one by one instead.
  bool staged;

  bool is_stored() const { return array.store != nullptr; }
  /// Whether one frame serves them all.
  bool shared() const { return array.extents[0] == 1; }
  transfer::Array frames(graph::Interval range) const {
    return shared() ? array : array.slice(0, range);
  }
};

class Call {
 public:
  explicit Call(const graph::Graph& graph);

  /// Throws, naming the buffer, stage or parameter, unless the run is valid.
  void bind(const Bindings& given_inputs, const Bindings& given_outputs,
            const Arguments& arguments);
  /// Fills in all but the arrays.
  void bind_shapes(const Shapes& shapes, const Arguments& arguments);

  /// Decides which of the arrays kernels cannot use where they are.
  void locate(const device::Backend& backend, const device::Capture* capture = nullptr);

  /// Of an entry of `bound`, such as "input 'x'".
  std::string label_of(const Bound& array) const;
  /// With the batch axis, if there is one.
  Shape output_shape(std::size_t output) const;

  /// After `sizes` was changed from outside: the next call infers them anew.
  void forget_sizes() { inferred_frames_.reset(); }

  /// Of the axes of `sizes` and `bound`. Binding makes it the written one.
  graph::AxisOrder order;
  graph::Sizes sizes;
  /// In the graph's order.
  std::vector<const detail::Value*> params;
  std::vector<transfer::Array> inputs;
  std::vector<transfer::Array> outputs;
  /// Whether an output is the same array as this input.
  std::vector<bool> overwritten;
  /// The inputs and then the outputs, once they are located.
  std::vector<Bound> bound;
  CallStores stores;

 private:
  void bind_params(const Arguments& arguments);
  void bind_input_shape(const graph::Port& input, const Shape& shape);
  void update_sizes();
  void derive_params();
  void check_overlaps();

  const graph::Graph* graph_;
  /// By derivation. A copy of the call shares them, until either is bound again.
  std::vector<std::shared_ptr<detail::Value>> derived_;
  /// The arrays for which `overwritten` holds.
  std::vector<transfer::Array> checked_inputs_;
  std::vector<transfer::Array> checked_outputs_;
  /// The first input with a batch axis.
  const graph::Port* batched_ = nullptr;
  /// Set while the rest of `sizes` follows from its present inputs and integers.
  std::optional<std::int64_t> inferred_frames_;
};

}  // namespace headrace::execute
