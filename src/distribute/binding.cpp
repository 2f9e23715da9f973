#include "distribute/binding.hpp"

#include <algorithm>

#include "graph/fail.hpp"

namespace headrace::distribute {
namespace {

Shape first_axes(const Shape& shape, std::size_t count) {
  return Shape(std::span(shape.begin(), std::min(count, shape.size())));
}

graph::Graph ports_of(const graph::Graph& graph) {
  graph::Graph ports;
  for (const graph::Field& field : graph.fields)
    ports.fields.push_back({.label = field.label, .type = field.type, .rank = field.rank});
  ports.inputs = graph.inputs;
  ports.outputs = graph.outputs;
  return ports;
}

Bindings views_of(const mpi::Shares& shares) {
  Bindings bindings;
  for (const mpi::Share& share : shares) bindings.push_back({share.name, share.view});
  return bindings;
}

/// Of all ranks' blocks together, with an extra axis if the share has one.
Shape whole_shape(const mpi::Share& share, const graph::Field& field) {
  const Shape& own = share.view.shape();
  const bool has_extra = graph::same_type(*internals(share.view).type, *field.type) &&
                         std::ssize(own) == field.rank + 1;
  if (!has_extra) return share.whole.value_or(first_axes(own, field.rank));
  if (!share.whole) return own;
  std::vector<std::int64_t> extents(share.whole->begin(), share.whole->end());
  if (std::ssize(extents) == field.rank) extents.push_back(own[field.rank]);
  return Shape(extents);
}

}  // namespace

Box block_held(const Communicator& communicator, const mpi::Share& share, std::string_view user) {
  if (!share.whole) return graph::whole_box(to_extents(first_axes(share.view.shape(), 4)));
  const auto axes = static_cast<int>(share.whole->size());
  const Box block =
      communicator.split().share_of(to_extents(*share.whole), axes, communicator.rank());
  const Shape shape = graph::to_shape(lengths_of(block), axes);
  if (first_axes(share.view.shape(), axes) != shape) {
    fail("{} '{}' has shape {}, but this rank's block of {} has {}", user, share.name,
         graph::to_string(share.view.shape()), graph::to_string(*share.whole),
         graph::to_string(shape));
  }
  return block;
}

ShareBinder::ShareBinder(const graph::Graph& graph, const Communicator& communicator)
    : graph_(graph), communicator_(communicator), ports_(ports_of(graph)), blocks_(ports_) {}

void ShareBinder::bind_shapes(const mpi::Shares& inputs, const Arguments& arguments,
                              execute::Call& call) {
  shapes.clear();
  replicated.assign(graph_.fields.size(), false);
  const mpi::Share* batched = nullptr;
  for (const mpi::Share& input : inputs) {
    const auto port = std::ranges::find(graph_.inputs, input.name, &graph::Port::name);
    Shape& shape = shapes[input.name];
    if (port == graph_.inputs.end()) continue;  // the call has the message
    const graph::Field& field = graph_.fields[port->field];
    shape = whole_shape(input, field);
    if (std::ssize(shape) == field.rank + 1) batched = &input;
    replicated[port->field] = !input.whole;
  }
  constexpr std::string_view kNoBatch = "ranks take no batch axis, so give each frames of its own";
  try {
    call.bind_shapes(shapes, arguments);
  } catch (const Error& error) {
    if (batched == nullptr) throw;
    fail("{}; but {}", error.what(), kNoBatch);  // it may be a colour picture
  }
  if (batched != nullptr) fail("input '{}' has an extra axis; {}", batched->name, kNoBatch);
  for (const mpi::Share& input : inputs) {
    if (input.whole) block_held(communicator_, input, "input");
  }
}

void ShareBinder::bind(const mpi::Shares& inputs, const mpi::Shares& outputs,
                       const Arguments& arguments, execute::Call& call) {
  bind_shapes(inputs, arguments, call);
  gathered.assign(graph_.outputs.size(), false);
  for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
    const auto& [name, field] = graph_.outputs[index];
    const auto output = std::ranges::find(outputs, name, &mpi::Share::name);
    if (output == outputs.end()) continue;
    gathered[index] = !output->whole;
    if (output->whole && *output->whole != call.output_shape(index)) {
      fail("output '{}' is a block of {}, but the pipeline gives {}", name,
           graph::to_string(*output->whole), graph::to_string(call.output_shape(index)));
    }
    blocks_.sizes.extents[field] = output->whole
                                       ? lengths_of(block_held(communicator_, *output, "output"))
                                       : call.sizes.extents[field];
  }
  blocks_.bind(views_of(inputs), views_of(outputs), {});
  call.inputs = blocks_.inputs;
  call.outputs = blocks_.outputs;
  call.overwritten = blocks_.overwritten;
}

}  // namespace headrace::distribute
