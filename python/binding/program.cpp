#include "text/program.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>

#include <deque>
#include <exception>
#include <list>

#include <headrace/tune.hpp>

#include "arrays.hpp"
#include "gil.hpp"
#include "text/frame_stream.hpp"

namespace headrace::python {
namespace {

/// What one call of a program is given.
struct Call {
  Call(const text::Program& called, const nb::dict& values) : program(called) {
    text::claim_devices();
    arguments = program.arguments(values_from(values));
  }

  const text::Element& scalar_of(const std::string& name, bool is_output) const {
    return (is_output ? element_named(program.outputs(), name, "output")
                      : element_named(program.inputs(), name, "input"))
        .scalar();
  }

  void bind(const std::string& name, nb::handle exported, bool is_output) {
    const View view(
        borrowed.emplace_back(exported, scalar_of(name, is_output), name, is_output).view);
    (is_output ? outputs : inputs).push_back({name, view});
  }

  void bind_store(const std::string& name, nb::handle adapter, bool is_output) {
    stores.push_back(adapted_store(adapter, scalar_of(name, is_output), is_output));
    (is_output ? outputs : inputs).push_back({name, stores.back().view()});
  }

  /// The inputs in their order, and then the outputs or none of them. Gives the GPU of them all.
  std::optional<int> bind_all(const nb::list& exported, nb::handle exchange) {
    borrowed.reserve(exported.size());
    for (const bool is_output : {false, true}) {
      const text::Members& ports = is_output ? program.outputs() : program.inputs();
      Bindings& bindings = is_output ? outputs : inputs;
      bindings.reserve(ports.size());
      for (const auto& [name, element] : ports) {
        if (borrowed.size() == exported.size()) break;
        const Borrowed& array = borrowed.emplace_back(exported[borrowed.size()], element->scalar(),
                                                      name, is_output, exchange);
        if (array.gpu != borrowed[0].gpu) return std::nullopt;
        bindings.push_back({name, View(array.view)});
      }
    }
    return borrowed.at(0).gpu;
  }

  Shapes input_shapes() const {
    Shapes all = shapes;
    for (const auto& [name, view] : inputs) all[name] = view.shape();
    return all;
  }
  Shapes field_shapes() const { return program.field_shapes(input_shapes()); }

  const text::Program& program;
  Arguments arguments;
  /// Of inputs that have no array.
  Shapes shapes;
  Bindings inputs;
  Bindings outputs;
  std::vector<Borrowed> borrowed;
  std::list<detail::StoreData> stores;
};

/// By name, an origin and a shape.
using GivenWindows =
    std::map<std::string, std::pair<std::vector<std::int64_t>, std::vector<std::int64_t>>>;

execute::Windows windows_from(const GivenWindows& given) {
  execute::Windows windows;
  for (const auto& [name, region] : given)
    windows[name] = {Shape(region.first), Shape(region.second)};
  return windows;
}

nb::list trace_windows(const Call& call, const std::set<std::string>& split,
                       const std::vector<GivenWindows>& given) {
  std::vector<execute::Windows> runs(given.size());
  std::ranges::transform(given, runs.begin(), windows_from);
  const std::vector<execute::InputRegions> traced = [&] {
    const Working working;
    return call.program.trace_windows(call.inputs, call.outputs, call.arguments, split, runs);
  }();
  nb::list all;
  for (const execute::InputRegions& of_run : traced) {
    nb::list pairs;
    for (const auto& [name, regions] : of_run) {
      for (const Region& region : regions)
        pairs.append(nb::make_tuple(name, origin_and_shape(region)));
    }
    all.append(pairs);
  }
  return all;
}

nb::dict output_shapes(const Call& call) {
  nb::dict shapes;
  for (const auto& [name, shape] : call.program.output_shapes(call.input_shapes(), call.arguments))
    shapes[nb::cast(name)] = extents_of(shape);
  return shapes;
}

nb::tuple to_tuple(const Tuning& tuning) {
  nb::list faults;
  for (const std::string& fault : tuning.faults) faults.append(to_str(fault));
  return nb::make_tuple(Plan(tuning.plan), tuning.default_seconds, tuning.tuned_seconds,
                        tuning.elapsed_seconds, tuning.plans_timed, to_str(tuning.note), faults);
}

// An exception ends the search as a false would, so the best plan so far is kept.
nb::tuple tune_call(const Call& call, double seconds, nb::handle progress) {
  std::exception_ptr failure;
  const auto goes_on = [&](const Tuning& state) {
    try {
      check_signals();
      const Locked locked;
      return nb::cast<bool>(call_back(progress, to_tuple(state)));
    } catch (const std::exception&) {
      failure = std::current_exception();
      return false;
    }
  };
  const Tuning tuning = [&] {
    const Working working;
    return tune(call.program.compiled(), call.inputs, call.outputs, call.arguments,
                {seconds, goes_on});
  }();
  if (failure) std::rethrow_exception(failure);
  return to_tuple(tuning);
}

/// Keeps each call's arrays for as long as the stream may touch them.
struct Frames {
  Frames(const Call& common, const std::vector<std::string>& shared, int depth)
      : stream(common.program, shared, common.arguments, depth) {}

  std::deque<nb::object> under_way;
  text::FrameStream stream;
};

void make_program(text::Program* self, const text::Pipeline& pipeline, const std::string& name,
                  nb::handle given) {
  Options options{.plan = member<std::optional<Plan>>(given, "plan"),
                  .exact = member<bool>(given, "exact"),
                  .checked = member<bool>(given, "checked"),
                  .memory_limit = member<std::optional<std::size_t>>(given, "memory_limit"),
                  .plan_store = member<std::optional<std::string>>(given, "plan_store"),
                  .trace = member<std::optional<Trace>>(given, "trace"),
                  .batched = member<bool>(given, "batched")};
  if (const auto bundle = member<std::optional<nb::bytes>>(given, "bundle"))
    options.bundle = string_of(*bundle);
  text::claim_devices();
  const Device device = [&] {
    const Working working;
    return Device::parse(name);
  }();
  new (self) text::Program(pipeline, device, options);
}

void bind_call(nb::module_& module) {
  using Released = nb::call_guard<Working>;
  nb::class_<Call>(module, "Call")
      .def(nb::init<const text::Program&, const nb::dict&>(), nb::keep_alive<1, 2>())
      .def("bind", &Call::bind)
      .def("bind_store", &Call::bind_store)
      .def("bind_all", &Call::bind_all, nb::arg(), nb::arg().none())
      .def("bind_shape",
           [](Call& call, const std::string& name, const std::vector<std::int64_t>& shape) {
             call.shapes[name] = Shape(shape);
           })
      .def("output_shapes", output_shapes)
      .def("run",
           [](const Call& call, std::uintptr_t stream, bool must_wait) {
             const Running running;
             call.program.run(reinterpret_cast<Stream>(stream), call.inputs, call.outputs,
                              call.arguments, must_wait);
           })
      .def("run_windows",
           [](const Call& call, const GivenWindows& windows) {
             const Running running;
             call.program.run_windows(call.inputs, call.outputs, call.arguments,
                                      windows_from(windows));
           })
      .def("trace_windows", trace_windows)
      .def("tune", tune_call)
      .def(
          "plan",
          [](const Call& call) {
            return call.program.compiled().plan(call.field_shapes(), call.arguments);
          },
          Released())
      .def(
          "prepare",
          [](const Call& call) {
            return call.program.compiled()
                .prepare(call.field_shapes(), call.arguments)
                .scratch_bytes();
          },
          Released())
      .def("explain",
           [](const Call& call) {
             return to_str([&] {
               const Working working;
               return call.program.compiled().explain(call.field_shapes(), call.arguments);
             }());
           })
      .def(
          "import_plan",
          [](const Call& call, const Plan& plan) {
            import_plan(call.program.compiled(), plan, call.field_shapes(), call.arguments);
          },
          Released())
      .def("export_bundle", [](const Call& call) {
        const std::string bundle = [&] {
          const Working working;
          return export_bundle(call.program.compiled(), call.field_shapes(), call.arguments);
        }();
        return to_bytes(bundle);
      });
}

}  // namespace

void bind_program(nb::module_& module) {
  nb::class_<Plan>(module, "Plan", "Which stages are fused, and how each group is computed.")
      .def_static("from_json", [](const std::string& json) { return Plan::from_json(json); })
      .def("to_json", &Plan::to_json);
  nb::class_<Trace>(module, "Trace", "Records the runs of the programs compiled with it.")
      .def(nb::init<>())
      .def("to_json", &Trace::to_json);
  nb::class_<text::Program>(module, "Program")
      .def("__init__", make_program)
      .def("avoid_compiles", &text::Program::avoid_compiles)
      .def("check", [](const text::Program& program) { program.compiled().check(); })
      .def("describe", [](const text::Program& program) {
        return nb::make_tuple(program.device().name(), to_list(program.inputs()),
                              to_list(program.outputs()), to_list(program.params()));
      });
  module.def("new_array",
             [](const text::Element& scalar, const std::vector<std::int64_t>& shape, int gpu) {
               return new_array(scalar, Shape(shape), gpu < 0 ? std::nullopt : std::optional(gpu));
             });
  bind_call(module);
  nb::class_<Frames>(module, "Frames")
      .def(nb::init<const Call&, const std::vector<std::string>&, int>(), nb::keep_alive<1, 2>())
      .def("push",
           [](Frames& frames, const nb::object& call) {
             const Call& frame = nb::cast<const Call&>(frames.under_way.emplace_back(call));
             const Running running;
             frames.stream.push(frame.inputs, frame.outputs);
           })
      .def("pop", [](Frames& frames) {
        {
          const Running running;
          frames.stream.pop();
        }
        frames.under_way.pop_front();
      });
}

}  // namespace headrace::python
