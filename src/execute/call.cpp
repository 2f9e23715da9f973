#include "execute/call.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "execute/overlap.hpp"
#include "graph/fail.hpp"
#include "graph/limits.hpp"

namespace headrace::execute {
namespace {

using graph::Port;
using graph::same_type;
using graph::to_string;
using transfer::Array;

/// Refuses names that are not declared, or that are given twice. True if all come in their order.
template <class Declared, class Given, class NameOf>
bool check_names(const std::vector<Declared>& declared, const Given& given, NameOf name_of,
                 std::string_view kind) {
  if (std::ranges::equal(declared, given, {}, &Declared::name, name_of)) return true;
  for (const auto& item : given) {
    const std::string& name = std::invoke(name_of, item);
    if (std::ranges::find(declared, name, &Declared::name) == declared.end()) {
      std::string known;
      for (const Declared& each : declared)
        known += (known.empty() ? "'" : ", '") + each.name + "'";
      fail("the pipeline has no {} '{}'; it has {}", kind, name, known.empty() ? "none" : known);
    }
    if (std::ranges::count(given, name, name_of) > 1) fail("{} '{}' is given twice", kind, name);
  }
  return false;
}

/// The view bound to `port`, with any trailing axes that spell out a std::array folded away.
detail::ViewData view_of(std::span<const Binding> bindings, const Port& port,
                         const graph::Type& type, std::string_view kind) {
  const auto binding = std::ranges::find(bindings, port.name, &Binding::name);
  if (binding == bindings.end()) fail("{} '{}' is missing", kind, port.name);
  detail::ViewData view = internals(binding->view);
  if (view.strides.size() != view.extents.size()) {
    fail("{} '{}' has {} extents but {} strides", kind, port.name, view.extents.size(),
         view.strides.size());
  }
  while (!same_type(*view.type, type)) {
    const graph::Type* array = &type;
    while (array->component != nullptr && !same_type(*array->component, *view.type))
      array = array->component;
    if (array->component == nullptr) {
      fail("{} '{}' has elements of type {}, not {}", kind, port.name,
           graph::type_name(*internals(binding->view).type), graph::type_name(type));
    }
    const std::size_t last = view.extents.size() - 1;
    const auto count = static_cast<std::int64_t>(array->size / view.type->size);
    if (view.extents.size() == 0 || view.extents[last] != count ||
        (count > 1 && view.strides[last] != static_cast<std::int64_t>(view.type->size))) {
      fail("{} '{}' has shape {} and strides {}, but {} needs a dense last axis of {}", kind,
           port.name, to_string(view.extents), to_string(view.strides), graph::type_name(*array),
           count);
    }
    view.type = array;
    view.extents = Shape(std::span(view.extents.begin(), last));
    view.strides = Shape(std::span(view.strides.begin(), last));
  }
  return view;
}

/// `view` has `rank` axes, or a batch axis before them.
Array array_of(const detail::ViewData& view, int rank, const Port& port, std::string_view kind) {
  const auto size = static_cast<std::int64_t>(view.type->size);
  Array array{static_cast<std::byte*>(view.data), size, {1, 1, 1, 1, 1}, {0, 0, 0, 0, size}};
  const auto axes = static_cast<int>(view.extents.size());
  auto address_bits = reinterpret_cast<std::uintptr_t>(view.data);
  for (int given = 0; given < axes; ++given) {
    const int axis = axes - given > rank ? 0 : Array::kAxes - axes + given;
    array.extents[axis] = view.extents[given];
    if (view.extents[given] <= 1) continue;
    array.strides[axis] = view.strides[given];
    address_bits |= static_cast<std::uintptr_t>(view.strides[given]);
    if (std::abs(static_cast<double>(view.strides[given]) *
                 static_cast<double>(view.extents[given])) > 0x1p57) {
      fail("{} '{}' has strides {}, which exceed any memory", kind, port.name,
           to_string(view.strides));
    }
  }
  if (array.empty()) return array;
  if (view.data == nullptr) fail("{} '{}' is a null pointer", kind, port.name);
  if (address_bits % view.type->alignment != 0) {
    fail("{} '{}' is not aligned: its address and strides {} must be multiples of {}", kind,
         port.name, to_string(view.strides), view.type->alignment);
  }
  return array;
}

bool fits_integer(const graph::Type& type, std::int64_t value) {
  // The Itanium ABI's codes for bool and the unsigned types.
  const std::string_view code = type.mangled_name;
  if (code == "b") return value == 0 || value == 1;
  const bool is_unsigned = code.find_first_of("htjmy") == 0;
  if (type.size == sizeof(value)) return !is_unsigned || value >= 0;
  const std::int64_t range = std::int64_t{1} << (8 * type.size);
  return is_unsigned ? value >= 0 && value < range : value >= -range / 2 && value < range / 2;
}

/// One axis too many, with a short last one, is more often channels than a batch of narrow frames.
void refuse_colour_picture(const Port& input, const graph::Field& field, const Shape& shape) {
  const std::int64_t last = shape[shape.size() - 1];
  if (last < 2 || last > 4 || field.rank == 0) return;
  fail(
      "input '{0}' has shape {1}, one axis more than its {2}. If the last axis holds {3} channels, "
      "declare elements of {3} values (std::array<T, {3}>; in Python, (dtype, {3})) or {4} axes. "
      "If the first axis is a batch, compile with the option `batched` (in Python, batched=True)",
      input.name, to_string(shape), field.rank, last, field.rank + 1);
}

}  // namespace

Call::Call(const graph::Graph& graph)
    : sizes(graph),
      params(graph.params.size()),
      inputs(graph.inputs.size()),
      outputs(graph.outputs.size()),
      overwritten(graph.inputs.size()),
      graph_(&graph) {}

void Call::bind(const Bindings& given_inputs, const Bindings& given_outputs,
                const Arguments& arguments) {
  const bool inputs_in_order = check_names(graph_->inputs, given_inputs, &Binding::name, "input");
  const bool outputs_in_order =
      check_names(graph_->outputs, given_outputs, &Binding::name, "output");
  bind_params(arguments);
  stores.clear();
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = graph_->inputs[index];
    const graph::Field& field = graph_->fields[port.field];
    const detail::ViewData view = view_of(
        std::span(given_inputs).subspan(inputs_in_order ? index : 0), port, *field.type, "input");
    bind_input_shape(port, view.extents);
    inputs[index] = view.store != nullptr ? stores.add(port, field.rank, view, false)
                                          : array_of(view, field.rank, port, "input");
  }
  update_sizes();
  derive_params();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Port& port = graph_->outputs[index];
    const graph::Field& field = graph_->fields[port.field];
    const detail::ViewData view =
        view_of(std::span(given_outputs).subspan(outputs_in_order ? index : 0), port, *field.type,
                "output");
    if (!view.writable) {
      fail(
          "output '{}' is {}", port.name,
          view.store != nullptr ? "a source, which cannot be written" : "a view of const elements");
    }
    if (view.extents != output_shape(index)) {
      fail("output '{}' has shape {}, but the pipeline gives {}", port.name,
           to_string(view.extents), to_string(output_shape(index)));
    }
    outputs[index] = view.store != nullptr ? stores.add(port, field.rank, view, true)
                                           : array_of(view, field.rank, port, "output");
  }
  check_overlaps();
}

void Call::bind_shapes(const Shapes& shapes, const Arguments& arguments) {
  check_names(graph_->inputs, shapes, &Shapes::value_type::first, "input");
  bind_params(arguments);
  for (const Port& port : graph_->inputs) {
    if (!shapes.contains(port.name)) fail("the shape of input '{}' is missing", port.name);
    bind_input_shape(port, shapes.at(port.name));
  }
  update_sizes();
  derive_params();
}

void Call::locate(const device::Backend& backend, const device::Capture* capture) {
  bound.clear();
  const auto add = [&](const Port& port, const Array& array, bool is_output, bool is_overwritten) {
    using device::Location;
    const Location location = array.empty() ? Location::device
                              : array.store != nullptr
                                  ? Location::host
                                  : device::locate(array.data, backend, capture);
    const bool on_host = location == Location::host;
    const bool only_leaves = on_host && array.store == nullptr && graph_->only_leaves(port.field);
    bound.push_back(
        {port.field, array, is_output, on_host, (on_host && !only_leaves) || is_overwritten});
    if (location == Location::other_device)
      fail("{} is in the memory of another device than {}", label_of(bound.back()), backend.name());
  };
  for (std::size_t index = 0; index < inputs.size(); ++index)
    add(graph_->inputs[index], inputs[index], false, overwritten[index]);
  for (std::size_t index = 0; index < outputs.size(); ++index)
    add(graph_->outputs[index], outputs[index], true, false);
}

std::string Call::label_of(const Bound& array) const {
  const std::size_t index = &array - bound.data();
  return array.is_output ? fmt::format("output '{}'", graph_->outputs[index - inputs.size()].name)
                         : fmt::format("input '{}'", graph_->inputs[index].name);
}

void Call::update_sizes() {
  if (inferred_frames_ == sizes.frames) return;
  inferred_frames_.reset();
  infer_sizes(*graph_, sizes);
  inferred_frames_ = sizes.frames;
}

void Call::derive_params() {
  derived_.resize(graph_->derivations.size());
  for (std::size_t index = 0; index < derived_.size(); ++index) {
    const auto& [param, compute] = graph_->derivations[index];
    if (param == graph::kNone) {
      compute(sizes, params, {});
      continue;
    }
    std::shared_ptr<detail::Value>& value = derived_[index];
    if (value.use_count() != 1)
      value = std::make_shared<detail::Value>(graph_->params[param].default_value);
    compute(sizes, params, value->bytes);
    params[param] = value.get();
  }
}

Shape Call::output_shape(std::size_t output) const {
  const graph::FieldId field = graph_->outputs[output].field;
  std::array<std::int64_t, Array::kAxes> all{};
  std::ranges::copy(sizes.extents[field], all.begin() + 1);
  const int axes = graph_->fields[field].rank + (batched_ != nullptr ? 1 : 0);
  if (batched_ != nullptr) all[Array::kAxes - axes] = sizes.frames;
  return Shape(std::span(all).last(axes));
}

void Call::bind_params(const Arguments& arguments) {
  batched_ = nullptr;
  sizes.frames = 1;
  order.reset();
  check_names(graph_->params, arguments, &Argument::name, "parameter");
  for (std::size_t index = 0; index < params.size(); ++index) {
    const auto& [name, declared] = graph_->params[index];
    const auto given = std::ranges::find(arguments, name, &Argument::name);
    const detail::Value& value = given == arguments.end() ? declared : internals(*given);
    if (declared.integer && value.integer) {
      if (!fits_integer(*declared.type, *value.integer)) {
        fail("parameter '{}' is {}, outside the range of {}", name, *value.integer,
             graph::type_name(*declared.type));
      }
    } else if (!same_type(*value.type, *declared.type)) {
      fail("parameter '{}' has type {}, not {}", name, graph::type_name(*value.type),
           graph::type_name(*declared.type));
    } else if (declared.integer.has_value() != value.integer.has_value()) {
      fail("parameter '{}' does not fit in 63 bits", name);
    }
    params[index] = &value;
    const std::int64_t integer = value.integer.value_or(0);
    if (std::exchange(sizes.integers[index], integer) != integer) inferred_frames_.reset();
  }
}

void Call::bind_input_shape(const Port& input, const Shape& shape) {
  const auto rank = static_cast<std::size_t>(graph_->fields[input.field].rank);
  if (shape.size() != rank && shape.size() != rank + 1) {
    fail("input '{}' has shape {}, but needs {} axes, or {} with a batch axis", input.name,
         to_string(shape), rank, rank + 1);
  }
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail("input '{}' has shape {}, with a negative extent", input.name, to_string(shape));
  }
  graph::Extents extents = graph::kUnitExtents;
  std::copy_backward(shape.end() - rank, shape.end(), extents.end());
  if (std::exchange(sizes.extents[input.field], extents) != extents) inferred_frames_.reset();
  if (shape.size() == rank) return;
  if (!graph_->batched) refuse_colour_picture(input, graph_->fields[input.field], shape);
  if (batched_ != nullptr && shape[0] != sizes.frames) {
    fail("input '{}' has {} frames, but input '{}' has {}", input.name, shape[0], batched_->name,
         sizes.frames);
  }
  if (batched_ == nullptr) batched_ = &input;
  sizes.frames = shape[0];
}

void Call::check_overlaps() {
  // This takes time for each pair of arrays, and the next call often has the same ones.
  if (inputs == checked_inputs_ && outputs == checked_outputs_) return;
  checked_outputs_.clear();
  overwritten.assign(inputs.size(), false);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string& name = graph_->outputs[index].name;
    if (may_overlap_itself(outputs[index]))
      fail("output '{}' has strides that overlap its own elements", name);
    for (std::size_t other = 0; other < index; ++other) {
      if (may_overlap(outputs[index], outputs[other])) {
        fail("output '{}' overlaps output '{}'", name, graph_->outputs[other].name);
      }
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (!may_overlap(outputs[index], inputs[input])) continue;
      if (outputs[index] != inputs[input]) {
        fail("output '{}' overlaps input '{}' without being the same array", name,
             graph_->inputs[input].name);
      }
      overwritten[input] = true;
    }
  }
  checked_inputs_ = inputs;
  checked_outputs_ = outputs;
}

}  // namespace headrace::execute
