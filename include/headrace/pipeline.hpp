#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <headrace/detail/stage.hpp>
#include <headrace/field.hpp>
#include <headrace/reads.hpp>
#include <headrace/size.hpp>

namespace headrace {

namespace graph {
class Builder;
}

namespace detail {

/// A parameter's value.
struct Value {
  const Type* type;
  std::vector<std::byte> bytes;
  std::optional<std::int64_t> integer;  // for an integer that fits

  template <class T>
  static Value of(const T& value) {
    Value result{&type_of<T>(), to_bytes(value), std::nullopt};
    if constexpr (std::integral<T>) {
      if (std::in_range<std::int64_t>(+value)) result.integer = static_cast<std::int64_t>(value);
    }
    return result;
  }
};

}  // namespace detail

/// A graph of stages under construction. `compile` takes a snapshot of it.
class Pipeline {
 public:
  Pipeline();
  Pipeline(Pipeline&& other) noexcept;
  Pipeline& operator=(Pipeline&& other) noexcept;
  ~Pipeline();

  template <class T, int Rank>
  Field<T, Rank> input(const std::string& name) {
    return Field<T, Rank>(add_input(name, detail::type_of<T>(), Rank));
  }

  /// A functor, step count or extent that each run may set by name.
  template <class T>
  Param<T> param(const std::string& name, const T& default_value) {
    return Param<T>(add_param(name, detail::Value::of(default_value)));
  }

  template <class T, int Rank>
  void output(const std::string& name, Field<T, Rank> field) {
    add_output(name, internals(field));
  }

  /// A field with the extents of `reads`, whose elements are `functor(reads...)`.
  template <class Functor, detail::DeclaredRead... Reads>
  auto stage(const Functor& functor, const Reads&... reads) {
    return typed_stage<detail::kRankOfReads<Reads...>>(functor, nullptr, reads...);
  }

  /// The same with extents of its own, from `shape(...)` or `field.shape()`.
  template <class Functor, int Rank, detail::DeclaredRead... Reads>
  auto stage(const Functor& functor, const detail::ExplicitShape<Rank>& shape,
             const Reads&... reads) {
    return typed_stage<Rank>(functor, &shape.extents, reads...);
  }

  /// Applies `body` to `field` `steps` times. `body` is called once, here.
  template <class T, int Rank, class Body>
  Field<T, Rank> iterate(const Size& steps, Field<T, Rank> field, Body&& body) {
    return std::get<0>(iterate(steps, std::tuple(field),
                               [&](Field<T, Rank> current) { return std::tuple(body(current)); }));
  }

  /// Carries several fields: `body` takes one argument each and returns a tuple.
  template <class... Fields, class Body>
  std::tuple<Fields...> iterate(const Size& steps, const std::tuple<Fields...>& fields,
                                Body&& body) {
    const auto to_handles = [](const std::tuple<Fields...>& tuple) {
      return std::apply([](auto... each) { return Handles{internals(each)...}; }, tuple);
    };
    const auto to_fields = [](const Handles& handles) {
      auto next = handles.begin();
      return std::tuple<Fields...>{Fields(*next++)...};
    };
    return to_fields(add_loop(steps, to_handles(fields), [&](const Handles& current) {
      const auto next = std::apply(body, to_fields(current));
      static_assert(std::convertible_to<decltype(next), std::tuple<Fields...>>,
                    "the body must return fields of the types and ranks that it was given");
      return to_handles(next);
    }));
  }

 private:
  using Handles = std::vector<detail::Handle>;

  template <int Rank, class Given, class... Reads>
  auto typed_stage(const Given& given, const std::vector<Size>* shape, const Reads&... reads) {
    using Functor = typename detail::FunctorTraits<Given>::Functor;
    using Result = detail::ResultOf<Functor, Reads...>;
    detail::StageSpec spec{.functor_type = &detail::type_of<Functor>(),
                           .result_type = &detail::type_of<Result>(),
                           .rank = Rank,
                           .reads = {detail::ReadTraits<Reads>::spec(reads)...},
                           .interpret = &detail::interpret<Functor, Reads...>};
    if (shape != nullptr) spec.shape = *shape;
    detail::FunctorTraits<Given>::describe(given, spec);
    return Field<Result, Rank>(add_stage(spec));
  }

  detail::Handle add_input(const std::string& name, const detail::Type& type, int rank);
  detail::Handle add_param(const std::string& name, detail::Value default_value);
  detail::Handle add_stage(const detail::StageSpec& spec);
  Handles add_loop(const Size& steps, const Handles& initial,
                   const std::function<Handles(const Handles&)>& body);
  void add_output(const std::string& name, detail::Handle field);

  friend const graph::Builder& internals(const Pipeline& pipeline) { return *pipeline.builder_; }
  std::unique_ptr<graph::Builder> builder_;
};

}  // namespace headrace
