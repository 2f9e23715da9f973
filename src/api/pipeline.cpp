#include <headrace/pipeline.hpp>

#include <cmath>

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

detail::Bin detail::checked_bin(Bin bin) {
  if (bin.bins < 1 || !(bin.low < bin.high) || !std::isfinite((bin.high - bin.low) * bin.bins)) {
    fail("histogram: {} bins from {} to {} are no valid range", bin.bins, bin.low, bin.high);
  }
  bin.step = bin.float_steps ? (static_cast<float>(bin.high) - static_cast<float>(bin.low)) /
                                   static_cast<float>(bin.bins)
                             : (bin.high - bin.low) / bin.bins;
  bin.per_unit = bin.bins / (bin.high - bin.low);
  return bin;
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
                                     const LoopBody& body) {
  return builder_->add_loop(internals(steps), initial, body);
}

Pipeline::Handles Pipeline::add_until(const Size& every, const Size& max_steps,
                                      const Handles& initial, const LoopBody& body,
                                      const std::function<detail::Handle(const Handles&)>& test) {
  return builder_->add_until(every, max_steps, initial, body, test);
}

detail::Handle Pipeline::add_record(detail::Handle field, detail::Handle points,
                                    detail::Origin origin) {
  return builder_->add_record(field, points, origin);
}

detail::Handle Pipeline::add_reduce(const detail::OperatorSpec& op, detail::Handle field,
                                    const std::vector<int>& axes) {
  return builder_->add_reduce(op, field, axes);
}

detail::Handle Pipeline::add_scan(const detail::OperatorSpec& op, detail::Handle field,
                                  const std::vector<int>& axes) {
  return builder_->add_scan(op, field, axes);
}

detail::Handle Pipeline::add_histogram(detail::Handle field, const Size& bins,
                                       detail::Accumulate add_to_integer) {
  return builder_->add_histogram(field, bins, add_to_integer);
}

Pipeline::Handles Pipeline::add_emit(const detail::StageSpec& spec, const detail::Type& item_type,
                                     const Size& capacity) {
  return builder_->add_emit(spec, item_type, capacity);
}

void Pipeline::add_output(const std::string& name, detail::Handle field) {
  builder_->add_output(name, field);
}

}  // namespace headrace
