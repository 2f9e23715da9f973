#include <headrace/steps.hpp>

#include "flow/hybrid/hybrid.hpp"
#include "flow/steps/step_spec.hpp"
#include "graph/fail.hpp"

namespace headrace {
namespace {

using detail::Access;
using flow::StepSpec;

Step step_of(StepSpec spec) { return Step(std::make_shared<const StepSpec>(std::move(spec))); }

template <class Function>
StepSpec spec_with(Function StepSpec::*member, Function function, std::string name,
                   const Uses& uses, bool on_device) {
  if (!function) fail("step '{}' has an empty function", name);
  StepSpec spec = flow::make_spec(std::move(name), uses);
  spec.*member = std::move(function);
  spec.on_device = on_device;
  return spec;
}

Use use_of(Access access, std::string name, const View& contents) {
  const detail::ViewData& view = internals(contents);
  return Use({.access = access,
              .name = std::move(name),
              .type = view.type,
              .shape = view.extents,
              .contents = view});
}

}  // namespace

Use Use::as(std::string port) const {
  Use result = *this;
  result.spec_.port = std::move(port);
  return result;
}

Use Use::slots(int count) const {
  if (spec_.access != Access::reads) fail("'{}': only a read has slots", spec_.name);
  if (count < 1 || count > flow::kMostSlots)
    fail("'{}' has {} slots; it may have 1 to {}", spec_.name, count, flow::kMostSlots);
  Use result = *this;
  result.spec_.slots = count;
  return result;
}

Use Use::uncleared() const {
  if (spec_.access != Access::writes) fail("'{}': only a write is cleared", spec_.name);
  Use result = *this;
  result.spec_.is_cleared = false;
  return result;
}

Use Use::initially(const View& tokens) const {
  if (spec_.access != Access::reads) fail("'{}': only a read has initial tokens", spec_.name);
  Use result = *this;
  result.spec_.contents = internals(tokens);
  return result;
}

Use reads(std::string name) { return Use({Access::reads, std::move(name)}); }
Use writes(std::string name) { return Use({Access::writes, std::move(name)}); }
Use keeps(std::string name, const View& initial) {
  return use_of(Access::keeps, std::move(name), initial);
}
Use consults(std::string name, const View& table) {
  return use_of(Access::consults, std::move(name), table);
}

Step source(std::string name, const Uses& uses, std::function<bool(const Token&)> fill) {
  return step_of(spec_with(&StepSpec::fill, std::move(fill), std::move(name), uses, false));
}

Step partition(const Bindings& arrays, Pairing pairing) {
  if (arrays.empty()) fail("partition: there is no array");
  Uses uses;
  for (const Binding& array : arrays)
    uses.push_back(use_of(Access::writes, array.name, array.view));
  StepSpec spec = flow::make_spec("partition", uses);
  spec.pairing = pairing;
  return step_of(std::move(spec));
}

Step host_step(std::string name, const Uses& uses, TokenFunction body, Calls calls) {
  StepSpec spec = spec_with(&StepSpec::body, std::move(body), std::move(name), uses, false);
  spec.calls = calls;
  for (const detail::UseSpec& use : spec.uses) {
    if (use.access == Access::keeps && calls == Calls::parallel)
      fail("step '{}' keeps '{}', so its calls cannot be parallel", spec.name, use.name);
  }
  return step_of(std::move(spec));
}

Step device_step(std::string name, const Uses& uses, TokenFunction body) {
  return step_of(spec_with(&StepSpec::body, std::move(body), std::move(name), uses, true));
}

Step program_step(std::string name, const Program& program, const Uses& uses,
                  const Arguments& arguments) {
  return step_of(flow::make_program_spec(std::move(name), program, uses, arguments));
}

Step shared_step(const Step& on_host, const Step& on_device) {
  return step_of(flow::make_shared_spec(internals(on_host), internals(on_device)));
}

Step sink(std::string name, const Uses& uses, TokenFunction take) {
  StepSpec spec = spec_with(&StepSpec::body, std::move(take), std::move(name), uses, false);
  spec.is_sink = true;
  return step_of(std::move(spec));
}

Step host_process(std::string name, const Uses& uses, ProcessFunction body) {
  return step_of(spec_with(&StepSpec::process, std::move(body), std::move(name), uses, false));
}

Step device_process(std::string name, const Uses& uses, ProcessFunction body) {
  return step_of(spec_with(&StepSpec::process, std::move(body), std::move(name), uses, true));
}

HybridPipeline::HybridPipeline(const Device& device)
    : hybrid_(std::make_shared<flow::Hybrid>(internals(device))) {}

HybridReport HybridPipeline::run(const Steps& steps, const HybridOptions& options) const {
  return hybrid_->run(steps, options);
}

}  // namespace headrace
