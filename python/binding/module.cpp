#include <headrace/device.hpp>
#include <headrace/error.hpp>
#include <headrace/filters/arguments.hpp>
#include <headrace/threads.hpp>

#include "filters.hpp"
#include "gil.hpp"
#include "text/functor.hpp"
#include "text/program.hpp"
#include "text/results.hpp"

namespace headrace::python {
namespace {

template <class... More>
void raise_error(const char* kind, std::string_view message, More... more) {
  const nb::object type = nb::module_::import_("headrace._errors").attr(kind);
  PyErr_SetObject(type.ptr(), type(to_str(message), more...).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CompileError& error) {
    raise_error("CompileError", text::point_into_code(error.what()));
  } catch (const OutOfMemory& error) {
    raise_error("OutOfMemory", error.what());
  } catch (const CapacityExceeded& error) {
    raise_error("CapacityExceeded", error.what(), error.needed());
  } catch (const filters::ArgumentError& error) {
    constexpr std::array kNames{"ArgumentRuntimeError", "ArgumentValueError", "ArgumentTypeError",
                                "ArgumentAxisError"};
    raise_error(kNames.at(static_cast<std::size_t>(error.kind())), error.what());
  } catch (const Error& error) {
    raise_error("Error", error.what());
  } catch (const InternalError& error) {
    raise_error("InternalError", error.what());
  }
}

void bind_elements(nb::module_& module) {
  using text::Element;
  constexpr auto kLasting = nb::rv_policy::reference;
  nb::class_<Element>(module, "Element").def("describe", [](const Element& element) {
    return nb::make_tuple(element.name, nb::cast(&element.scalar(), nb::rv_policy::reference),
                          element.axes(), to_list(element.members));
  });
  module.def(
      "number", [](const std::string& name) { return &text::number(name); }, kLasting);
  module.def("array_of", text::array_of, kLasting);
  module.def("record_of", text::record_of, kLasting);
  module.def("rounded",
             [](const text::Reals& reals, const Element& scalar, const std::string& what) {
               const text::Bytes bytes = text::rounded(reals, scalar, what);
               return nb::bytes(bytes.data(), bytes.size());
             });
}

}  // namespace
}  // namespace headrace::python

NB_MODULE(_core, module) {
  using namespace headrace;
  using namespace headrace::python;
  nb::set_leak_warnings(false);  // element types last as long as the process
  nb::register_exception_translator(translate_error);
  register_exit();
  bind_elements(module);
  bind_pipeline(module);
  bind_program(module);
  bind_jit(module);
  bind_flowshop(module);
  bind_result_extents(module);
  module.attr("LEAST_REUSED_BYTES") = text::kLeastReusedBytes;
  module.def("system_info", [] {
    text::claim_devices();
    return system_info();
  });
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("statistics", [] {
    const auto [compiled, from_cache, allocations, from_store] = statistics();
    return nb::make_tuple(compiled, from_cache, allocations, from_store);
  });
}
