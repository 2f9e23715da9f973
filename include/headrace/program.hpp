#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <headrace/device.hpp>
#include <headrace/pipeline.hpp>
#include <headrace/plan.hpp>
#include <headrace/trace.hpp>
#include <headrace/view.hpp>

struct CUstream_st;

namespace headrace {

namespace device {
class Event;
}
namespace execute {
class Executor;
}
namespace detail {
class Siblings;
}

struct Options {
  /// Replaces the default plan, for every shape.
  std::optional<Plan> plan{};
  /// No fused multiply-add, so that all plans of one device agree bit for bit.
  bool exact = false;
  /// Interprets the stages on the host, slowly, and checks each read against its declaration.
  bool checked = false;
  /// The most bytes that a run may hold on the device, besides the caller's own arrays.
  std::optional<std::size_t> memory_limit{};
  /// The directory of tuned plans, instead of the user's. If it is empty, none is used or kept.
  std::optional<std::string> plan_store{};
  /// What `export_bundle` gave: a plan, for every shape, with kernels that need no compiler.
  std::optional<std::string> bundle{};
  /// Records every run, and makes an asynchronous one wait for its end.
  std::optional<Trace> trace{};
  /// An input's one extra axis is a batch, even where its shape could be a colour picture's.
  bool batched = false;
};

/// An input or output of one run.
struct Binding {
  std::string name;
  View view;
};
using Bindings = std::vector<Binding>;

/// A parameter's value for one run.
class Argument {
 public:
  template <class T>
  Argument(std::string name, const T& value)
      : name_(std::move(name)), value_(detail::Value::of(value)) {}

  const std::string& name() const { return name_; }

 private:
  friend const detail::Value& internals(const Argument& argument) { return argument.value_; }
  std::string name_;
  detail::Value value_;
};
using Arguments = std::vector<Argument>;

/// Shapes by input or output name, with the batch axis if there is one.
using Shapes = std::map<std::string, Shape>;

/// A `cudaStream_t` or `CUstream`; null is CUDA's default stream. The CPU device waits for it if an
/// array is in managed memory, or if it is not null and an array is pinned.
using Stream = CUstream_st*;

/// A run that may still be under way. Dropping the handle neither waits nor cancels.
class Run {
 public:
  explicit Run(std::shared_ptr<device::Event> done) : done_(std::move(done)) {}

  /// Returns once the outputs are complete, or throws what went wrong on the device.
  void wait() const;

 private:
  std::shared_ptr<device::Event> done_;
};

/// A pipeline bound to a device. Every member may be called from several threads at once.
class Program {
 public:
  explicit Program(std::shared_ptr<execute::Executor> executor,
                   std::shared_ptr<detail::Siblings> siblings = {})
      : executor_(std::move(executor)), siblings_(std::move(siblings)) {}

  /// Computes every output. The first run at a shape plans, compiles and allocates.
  void run(const Bindings& inputs, const Bindings& outputs, const Arguments& arguments = {}) const;
  /// Orders the run after the work in `stream`. The arrays must live until it is complete.
  Run run_async(Stream stream, const Bindings& inputs, const Bindings& outputs,
                const Arguments& arguments = {}) const;

  Shapes output_shapes(const Shapes& inputs, const Arguments& arguments = {}) const;
  /// The plan that a run at these shapes uses.
  Plan plan(const Shapes& inputs, const Arguments& arguments = {}) const;
  /// That plan for people: groups, tiles, memory traffic and the generated source.
  std::string explain(const Shapes& inputs, const Arguments& arguments = {}) const;

 private:
  friend execute::Executor& internals(const Program& program) { return *program.executor_; }
  friend execute::Executor& executor_for(const Program& program, Stream stream,
                                         const Bindings& inputs, const Bindings& outputs);
  std::shared_ptr<execute::Executor> executor_;
  /// Null unless runs go to the GPU of their arrays.
  std::shared_ptr<detail::Siblings> siblings_;
};

/// Checks the pipeline, and the plan if one is given. Kernels compile when first needed.
Program compile(const Pipeline& pipeline, const Device& device, const Options& options = {});

}  // namespace headrace
