// Sources, steps and sinks, joined by the names of their arrays. A `HybridPipeline`, a
// `ProcessNetwork` or a `DeadlineStream` runs a list of them. docs/streams.md is the manual.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <headrace/error.hpp>
#include <headrace/token.hpp>

namespace headrace {

namespace flow {
struct StepSpec;
}

/// A run was stopped before its end. Within a process: the rest of the network has stopped.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// Gives an output's shape for the shapes of what its step reads. Larger inputs must not give a
/// smaller output. It is called for new shapes, not for each token.
using ShapeFunction = std::function<Shape(const Shapes&)>;

namespace detail {

enum class Access { reads, writes, keeps, consults };

struct UseSpec {
  Access access;
  std::string name;
  const Type* type = nullptr;
  std::optional<Shape> shape{};
  ShapeFunction shape_for{};
  /// Constructs elements that are not trivially copyable.
  std::shared_ptr<void> (*construct)(std::size_t count) = nullptr;
  /// Empties such elements for the next token.
  void (*reset)(void* elements, std::size_t count) noexcept = nullptr;
  bool is_cleared = true;
  std::optional<ViewData> contents{};
  std::optional<std::string> port{};
  std::optional<int> slots{};
};

template <class T>
UseSpec written(std::string name, const std::optional<Shape>& shape, ShapeFunction shape_for) {
  UseSpec spec{Access::writes, std::move(name), &type_of<T>(), shape, std::move(shape_for)};
  if constexpr (!std::is_trivially_copyable_v<T>) {
    spec.construct = [](std::size_t count) {
      const auto elements = std::make_shared<std::vector<T>>(count);
      return std::shared_ptr<void>(elements, elements->data());
    };
    spec.reset = [](void* elements, std::size_t count) noexcept {
      for (T& element : std::span(static_cast<T*>(elements), count)) {
        if constexpr (requires { element.clear(); }) {
          element.clear();  // keeps its capacity
        } else {
          std::destroy_at(&element);
          std::construct_at(&element);
        }
      }
    };
  }
  return spec;
}

}  // namespace detail

/// What a step does with one array: the result of `reads`, `writes`, `keeps` and `consults`.
class Use {
 public:
  explicit Use(detail::UseSpec spec) : spec_(std::move(spec)) {}

  /// The step's function or Program knows the array by this name.
  [[nodiscard]] Use as(std::string port) const;
  /// Of a read in a network: the tokens that its buffer holds, besides the initial ones.
  [[nodiscard]] Use slots(int count) const;
  /// Of a read in a network: tokens that come before the writer's, counted by the first axis.
  [[nodiscard]] Use initially(const View& tokens) const;
  /// Of a write: the step overwrites all of it, so it need not be cleared first.
  [[nodiscard]] Use uncleared() const;

 private:
  friend const detail::UseSpec& internals(const Use& use) { return use.spec_; }
  detail::UseSpec spec_;
};
using Uses = std::vector<Use>;

Use reads(std::string name);

/// Every token has its own, which starts as zero bytes. Elements that are not trivially copyable,
/// such as a `std::vector`, start empty and stay on the host.
template <class T>
Use writes(std::string name, const Shape& shape = Shape()) {
  return Use(detail::written<T>(std::move(name), shape, {}));
}
template <class T, std::convertible_to<ShapeFunction> Function>
Use writes(std::string name, Function shape_for) {
  return Use(detail::written<T>(std::move(name), {}, std::move(shape_for)));
}
/// An output of a Program, which knows its type and shape.
Use writes(std::string name);

/// State, which stays where the step runs from one token to the next. Each run starts it from a
/// copy of `initial`. A Program's input and output of this name are both bound to it.
Use keeps(std::string name, const View& initial);
/// The same, from zero bytes.
template <class T>
Use keeps(std::string name, const Shape& shape) {
  static_assert(std::is_trivially_copyable_v<T>, "state holds trivially copyable elements");
  return Use({detail::Access::keeps, std::move(name), &detail::type_of<T>(), shape});
}
/// A constant array, which is copied once a run to where the step runs.
Use consults(std::string name, const View& table);

/// A source, step or sink. Copies are cheap, and share its function.
class Step {
 public:
  explicit Step(std::shared_ptr<const flow::StepSpec> spec) : spec_(std::move(spec)) {}

 private:
  friend const flow::StepSpec& internals(const Step& step) { return *step.spec_; }
  std::shared_ptr<const flow::StepSpec> spec_;
};
using Steps = std::vector<Step>;

/// Fills a token on the host, or returns false at the end of the stream.
Step source(std::string name, const Uses& uses, std::function<bool(const Token&)> fill);

enum class Pairing {
  in_step,  ///< each token has the same fraction of every array
  crossed,  ///< a token for each combination of the arrays' parts; the last array's varies fastest
};
/// A pipeline's source that cuts dense host arrays along their first axes, to fit its limits.
Step partition(const Bindings& arrays, Pairing pairing = Pairing::in_step);

enum class Calls {
  serial,    ///< one token at a time, in order
  parallel,  ///< several tokens at once, in any order
};
Step host_step(std::string name, const Uses& uses, TokenFunction body, Calls calls = Calls::serial);
/// `body` enqueues work on the token's stream. One thread calls it, token by token in order.
Step device_step(std::string name, const Uses& uses, TokenFunction body);
/// Runs where the Program was compiled for. Inputs and outputs that `uses` does not mention are
/// read and written under their own names.
Step program_step(std::string name, const Program& program, const Uses& uses = {},
                  const Arguments& arguments = {});
/// Two bodies for the same arrays. A pipeline gives each token to the one that would finish it
/// first, and calls `on_host` in parallel. Without a GPU, `on_host` takes them all.
Step shared_step(const Step& on_host, const Step& on_device);

/// Takes each token on the host, in order. Unlike a step, it goes on when its readers have ended.
Step sink(std::string name, const Uses& uses, TokenFunction take);

}  // namespace headrace
