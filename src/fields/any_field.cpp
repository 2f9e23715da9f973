// Where fields of a run-time type enter and leave a pipeline, and their loops.
#include <headrace/any_field.hpp>

#include "fields/points.hpp"
#include "formula/number.hpp"
#include "graph/builder.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace {

using graph::Builder;

std::string description_of(DType dtype, int rank) {
  return fmt::format("a field of {} with {} axes", name_of(dtype), rank);
}

Builder::Handles handles_of(const AnyFields& fields) {
  Builder::Handles handles;
  for (const AnyField& field : fields) handles.push_back(internals(field));
  return handles;
}

AnyFields fields_of(const Builder::Handles& handles) { return {handles.begin(), handles.end()}; }

Builder& builder_of_loop(const AnyFields& fields) {
  if (fields.empty()) fail("iterate carries no field");
  return Builder::of(internals(fields[0]), "iterate");
}

Builder::LoopBody keeping_types(const AnyBody& body) {
  return [&body](const Builder::Handles& handles) {
    const AnyFields current = fields_of(handles);
    const AnyFields next = body(current);
    if (next.size() != current.size())
      fail("the body of iterate takes {} fields, but gives {}", current.size(), next.size());
    for (std::size_t index = 0; const AnyField& given : next) {
      const AnyField& taken = current[index++];
      if (given.dtype() == taken.dtype() && given.rank() == taken.rank()) continue;
      fail("the body of iterate takes {}, but gives {}",
           description_of(taken.dtype(), taken.rank()),
           description_of(given.dtype(), given.rank()));
    }
    return handles_of(next);
  };
}

Builder::Observer observer_of(fields::Observations& observations, const AnyObserver& observe) {
  return [&](const Builder::Handles& next) {
    if (observe) observations.add(observe(fields_of(next)));
  };
}

}  // namespace

AnyField::AnyField(detail::Handle handle) : handle_(handle) {
  const graph::Field& field = Builder::of(handle, "a formula").unfinished().fields[handle.index];
  const auto dtype = formula::dtype_of(*field.type);
  if (!dtype) {
    fail("a formula takes fields of numbers, but {} has arrays or structs; use a functor",
         field.label);
  }
  dtype_ = *dtype;
  rank_ = field.rank;
}

std::vector<Size> AnyField::extents() const {
  return graph::Builder::of(handle_, "extents").extents_of(handle_.index);
}

void AnyField::require(DType dtype, int rank) const {
  if (dtype == dtype_ && rank == rank_) return;
  fail("{} is needed, but this is {}", description_of(dtype, rank), description_of(dtype_, rank_));
}

AnyField Pipeline::input(const std::string& name, DType dtype, int rank) {
  return AnyField(add_input(name, formula::type_of(dtype), rank));
}

void Pipeline::output(const std::string& name, const AnyField& field) {
  add_output(name, internals(field));
}

AnyFields iterate(const Size& steps, const AnyFields& fields, const AnyBody& body) {
  return iterate(steps, fields, body, {}).fields;
}

Observed iterate(const Size& steps, const AnyFields& fields, const AnyBody& body,
                 const AnyObserver& observe) {
  Builder& builder = builder_of_loop(fields);
  fields::Observations observations(builder);
  const AnyFields results =
      fields_of(builder.add_loop(internals(steps), handles_of(fields), keeping_types(body),
                                 observer_of(observations, observe)));
  return {results, observations.finish(std::nullopt)};
}

AnyFields detail::iterate_until(const Until<std::function<AnyField(const AnyFields&)>>& stop,
                                const AnyFields& fields, const AnyBody& body) {
  Observed observed = iterate_until(stop, fields, body, {});
  observed.fields.emplace_back(observed.steps.value());
  return observed.fields;
}

Observed detail::iterate_until(const Until<std::function<AnyField(const AnyFields&)>>& stop,
                               const AnyFields& fields, const AnyBody& body,
                               const AnyObserver& observe) {
  const auto test = [&](const Builder::Handles& current) {
    return internals(stop.test(fields_of(current)).as<bool, 0>());
  };
  Builder& builder = builder_of_loop(fields);
  fields::Observations observations(builder);
  AnyFields results =
      fields_of(builder.add_until(stop.every, stop.max_steps, handles_of(fields),
                                  keeping_types(body), test, observer_of(observations, observe)));
  const AnyField taken = results.back();
  results.pop_back();
  return {results, observations.finish(taken), taken.as<std::int64_t, 0>()};
}

}  // namespace headrace
