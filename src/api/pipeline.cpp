#include <headrace/pipeline.hpp>

#include "graph/builder.hpp"
#include "graph/fail.hpp"

namespace headrace {

using graph::Expression;

Size Size::of_constant(std::int64_t value) {
  return Size(std::make_shared<Expression>(Expression{.value = value}));
}

Size operator+(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::add, internals(left), internals(right)));
}
Size operator-(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::subtract, internals(left), internals(right)));
}
Size operator*(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::multiply, internals(left), internals(right)));
}
Size operator/(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::divide, internals(left), internals(right)));
}
Size min(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::min, internals(left), internals(right)));
}
Size max(const Size& left, const Size& right) {
  return Size(combine(Expression::Op::max, internals(left), internals(right)));
}

Size detail::extent_of(Handle field, int axis, int rank) {
  if (axis < 0 || axis >= rank) fail("extent({}) of a field with {} axes", axis, rank);
  return Size(std::make_shared<Expression>(Expression{
      .op = Expression::Op::extent, .value = graph::first_axis(rank) + axis, .handle = field}));
}

Size detail::value_of(Handle param) {
  return Size(
      std::make_shared<Expression>(Expression{.op = Expression::Op::param, .handle = param}));
}

Pipeline::Pipeline() : builder_(std::make_unique<graph::Builder>()) {}
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&& other) noexcept = default;
Pipeline::~Pipeline() = default;

detail::Handle Pipeline::add_input(const std::string& name, const detail::Type& type, int rank) {
  return builder_->add_input(name, type, rank);
}

detail::Handle Pipeline::add_param(const std::string& name, detail::Value default_value) {
  return builder_->add_param(name, std::move(default_value));
}

detail::Handle Pipeline::add_stage(const detail::StageSpec& spec) {
  return builder_->add_stage(spec);
}

Pipeline::Handles Pipeline::add_loop(const Size& steps, const Handles& initial,
                                     const std::function<Handles(const Handles&)>& body) {
  return builder_->add_loop(internals(steps), initial, body);
}

void Pipeline::add_output(const std::string& name, detail::Handle field) {
  builder_->add_output(name, field);
}

}  // namespace headrace
