// Runs pipelines of words, and compares them with checked mode, which takes no pass.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include <headrace/headrace.hpp>

#include "execute/executor.hpp"

namespace headrace::test {

using Outputs = std::map<std::string, std::vector<std::byte>>;

/// Each input is noise of this shape, and must stay as it is.
inline Outputs outputs_of(const Program& program, const Shape& shape,
                          const Arguments& arguments = {}) {
  const graph::Graph& graph = internals(program).graph();
  std::vector<unsigned> noise(graph.inputs.size() * shape.elements() + 1);
  for (unsigned state = 1; unsigned& word : noise) word = state = state * 1664525 + 1013904223;
  const std::vector<unsigned> before = noise;
  Shapes shapes;
  Bindings inputs;
  for (const graph::Port& input : graph.inputs) {
    inputs.push_back({input.name, view(&noise[shapes.size() * shape.elements()], shape)});
    shapes[input.name] = shape;
  }
  Outputs results;
  Bindings outputs;
  shapes = program.output_shapes(shapes, arguments);
  for (const auto& [name, field] : graph.outputs) {
    const graph::Type& type = *graph.fields[field].type;
    std::vector<std::byte>& bytes = results[name];
    bytes.resize(shapes[name].elements() * type.size, std::byte{0xCD});
    outputs.push_back({name, View({bytes.data(), &type, shapes[name],
                                   detail::dense_strides(shapes[name], type.size), true})});
  }
  program.run(inputs, outputs, arguments);
  EXPECT_EQ(noise, before);
  return results;
}

inline testing::AssertionResult agrees(const Program& program, const Pipeline& pipeline,
                                       const Shape& shape, const Arguments& arguments = {}) {
  const Program oracle = compile(pipeline, Device::cpu(), {.checked = true, .batched = true});
  if (internals(oracle).graph().written)
    return testing::AssertionFailure() << "the oracle took passes";
  const Outputs expected = outputs_of(oracle, shape, arguments);
  for (const auto& [name, bytes] : outputs_of(program, shape, arguments)) {
    if (bytes != expected.at(name))
      return testing::AssertionFailure()
             << "'" << name << "' differs at " << graph::to_string(shape);
  }
  return testing::AssertionSuccess();
}

using Groups = std::vector<std::vector<std::string>>;

inline Groups groups_of(const Plan& plan) {
  Groups groups;
  for (const plan::GroupPlan& group : internals(plan).groups) groups.push_back(group.stages);
  return groups;
}

}  // namespace headrace::test
