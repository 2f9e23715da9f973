#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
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
struct Launchable;
}  // namespace execute
namespace detail {
class Siblings;
}

struct Options {
  /// Replaces the default plan, for every shape.
  std::optional<Plan> plan{};
  /// No fused multiply-add, so that all plans of one device agree bit for bit.
  bool exact = false;
  /// Interprets the stages on the host, one by one and slowly, as a reference for the kernels.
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

/// A run that may still be under way. Dropping the handle neither waits nor cancels; a later call
/// of the program then throws the run's error.
class Run {
 public:
  explicit Run(std::shared_ptr<device::Event> done) : done_(std::move(done)) {}

  /// Returns once the outputs are complete, or throws what went wrong on the device.
  void wait() const;

 private:
  friend const device::Event& internals(const Run& run) { return *run.done_; }
  std::shared_ptr<device::Event> done_;
};

/// A run that is planned and compiled. It keeps its program alive, and any thread may use it.
class PreparedRun {
 public:
  PreparedRun(std::shared_ptr<execute::Executor> executor, const execute::Launchable& launchable);

  /// The device memory that `enqueue` needs.
  std::size_t scratch_bytes() const;
  /// Only launches: it compiles nothing, allocates no device memory and never waits. The arrays are
  /// on the device, in the shapes that were prepared. `scratch` is aligned to 16 bytes, and is the
  /// run's until it is complete. The program's `check` throws what the kernels report.
  void enqueue(Stream stream, std::span<std::byte> scratch, const Bindings& inputs,
               const Bindings& outputs, const Arguments& arguments = {}) const;

 private:
  std::shared_ptr<execute::Executor> executor_;
  std::shared_ptr<const execute::Launchable> launchable_;
};

/// A pipeline bound to a device. Every member may be called from several threads at once.
class Program {
 public:
  explicit Program(std::shared_ptr<execute::Executor> executor,
                   std::shared_ptr<detail::Siblings> siblings = {})
      : executor_(std::move(executor)), siblings_(std::move(siblings)) {}

  /// Computes every output. The first run at a shape plans, compiles and allocates.
  void run(const Bindings& inputs, const Bindings& outputs, const Arguments& arguments = {}) const;
  /// Orders the run after the work in `stream`. The arrays must live until it is complete. If
  /// the stream is being captured, the run goes into that CUDA graph.
  Run run_async(Stream stream, const Bindings& inputs, const Bindings& outputs,
                const Arguments& arguments = {}) const;

  /// Plans and compiles what this run launches, and runs nothing.
  PreparedRun prepare(const Bindings& inputs, const Bindings& outputs,
                      const Arguments& arguments = {}) const;
  /// The same for dense arrays on the program's own device, with no output that is an input.
  PreparedRun prepare(const Shapes& inputs, const Arguments& arguments = {}) const;
  /// Throws the error of a run that was enqueued, replayed in a graph or dropped, once. It does not
  /// wait for such runs. Every run and `enqueue` begins with it.
  void check() const;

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
