#include "text/pipeline.hpp"

#include <headrace/error.hpp>

#include "gil.hpp"
#include "text/drawing.hpp"

namespace headrace::python {
namespace {

using text::Element;
using text::Field;
using text::Fields;

/// A distinct type, as a vector would be copied into a list.
struct Header {
  text::Files files;
};

Size combine(const std::string& op, const Size& a, const Size& b) {
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "//") return a / b;
  return op == "min" ? min(a, b) : max(a, b);
}

detail::MapSpec map_from(nb::handle map) {
  const auto kind = member<std::string>(map, "kind");
  const auto terms = member<std::vector<Size>>(map, "terms");
  if (kind == "broadcast") return internals(broadcast);
  if (kind == "pick") return internals(pick(terms.at(0)));
  if (kind == "pad") return internals(pad(terms.at(0), terms.at(1)));
  if (kind == "slice") return internals(slice(terms.at(0), terms.at(1), terms.at(2)));
  return internals(Map(terms.at(0), terms.at(1), terms.at(2)));
}

text::Read read_from(nb::handle given) {
  text::Read read{{.kind = static_cast<detail::ReadKind>(member<int>(given, "kind"))},
                  member<std::optional<Field>>(given, "source")};
  if (!read.source) return read;
  detail::ReadSpec& spec = read.spec;
  spec.source = read.source->handle;
  for (const nb::handle axis : nb::getattr(given, "bounds"))
    spec.bounds.emplace_back(nb::cast<int>(axis[0]), nb::cast<int>(axis[1]));
  for (const int edge : member<std::vector<int>>(given, "edges"))
    spec.edges.push_back(static_cast<Edge>(edge));
  spec.taps = member<decltype(spec.taps)>(given, "taps");
  spec.takes_offsets = member<bool>(given, "takes_offsets");
  spec.fill = bytes_of(member<nb::bytes>(given, "fill"));
  for (const nb::handle map : nb::getattr(given, "maps")) spec.maps.push_back(map_from(map));
  return read;
}

text::Code code_from(nb::handle code) {
  const auto* header = member<const Header*>(code, "header");
  return {member<std::string>(code, "text"), member<bool>(code, "names_struct"),
          header != nullptr ? header->files : text::Files(), member<std::string>(code, "origin")};
}

text::Constant constant_from(nb::handle given) {
  return {member<const Element*>(given, "element"), data_from(nb::getattr(given, "data"))};
}

// Paths and texts may be in any encoding.
nb::list files_of(const Header& header) {
  nb::list files;
  for (const auto& file : header.files) {
    nb::dict includes;
    for (const auto& [spelling, index] : file.includes) includes[to_bytes(spelling)] = index;
    files.append(nb::make_tuple(to_bytes(file.path), to_bytes(file.text), includes));
  }
  return files;
}

Header header_of(const nb::list& files) {
  Header header;
  for (const nb::handle given : files) {
    auto& file = header.files.emplace_back();
    file.path = string_of(nb::cast<nb::bytes>(given[0]));
    file.text = string_of(nb::cast<nb::bytes>(given[1]));
    for (const auto& [spelling, number] : nb::cast<nb::dict>(given[2])) {
      const auto index = nb::cast<std::size_t>(number);
      if (index >= files.size()) throw Error("the pickled header lacks a file that it includes");
      file.includes.emplace(string_of(nb::cast<nb::bytes>(spelling)), index);
    }
  }
  return header;
}

text::Stage stage_from(nb::handle given) {
  text::Stage stage{.name = member<std::string>(given, "name"),
                    .code = code_from(nb::getattr(given, "code")),
                    .reads = {},
                    .shape = member<std::optional<std::vector<Size>>>(given, "shape")};
  for (const auto& [name, read] : member<nb::dict>(given, "reads"))
    stage.reads.emplace_back(nb::cast<std::string>(name), read_from(read));
  for (const auto& [name, value] : member<nb::dict>(given, "members")) {
    if (nb::isinstance<text::Param>(value)) {
      stage.members.emplace_back(nb::cast<std::string>(name), nb::cast<text::Param>(value));
    } else {
      stage.members.emplace_back(nb::cast<std::string>(name), constant_from(value));
    }
  }
  return stage;
}

template <class Result>
auto callback(nb::handle function) {
  return [function](const Fields& fields) {
    return nb::cast<Result>(call_back(function, nb::cast(fields, nb::rv_policy::copy)));
  };
}

/// The function gives a field, its points and its period for each observation.
text::Pipeline::Observer observer(nb::handle function) {
  if (function.is_none()) return {};
  return [function](const Fields& fields) {
    std::vector<Observation> observations;
    for (const nb::handle given : callback<nb::object>(function)(fields)) {
      Observation& own = observations.emplace_back(AnyField(nb::cast<Field>(given[0]).handle));
      if (!given[1].is_none()) own.points = AnyField(nb::cast<Field>(given[1]).handle);
      own.every = nb::cast<std::optional<Size>>(given[2]);
    }
    return observations;
  };
}

void bind_handles(nb::module_& module) {
  nb::class_<Size>(module, "Size").def(nb::init<std::int64_t>()).def_static("combine", combine);
  nb::class_<text::Param>(module, "Param")
      .def("size", &text::Param::size)
      .def("is_integer",
           [](const text::Param& param) { return param.default_value.element->is_integer(); });
  nb::class_<Field>(module, "Field")
      .def_ro("element", &Field::element, nb::rv_policy::reference)
      .def_ro("rank", &Field::rank)
      .def("extent", [](const Field& field, int axis) {
        return detail::extent_of(field.handle, axis, field.rank);
      });
  nb::class_<Header>(module, "Header")
      .def("__init__",
           [](Header* self, const std::string& path, const std::optional<std::string>& contents,
              const std::vector<std::string>& folders) {
             const text::Directories directories(folders.begin(), folders.end());
             new (self) Header{contents ? text::header_from(path, *contents, directories)
                                        : text::read_header(path, directories)};
           })
      .def("files", files_of)
      .def_static("from_files", header_of);
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  using Self = text::Pipeline;
  bind_handles(module);
  nb::class_<Self> pipeline(module, "Pipeline");
  bind_formulas(module, pipeline);
  bind_sweeps(module, pipeline);
  bind_filters(module, pipeline);
  pipeline.def(nb::init<>())
      .def("input", &Self::input, nb::arg(), nb::arg(), nb::arg(), nb::arg() = 0)
      .def("set_origin", &Self::set_origin)
      .def("param",
           [](Self& self, const std::string& name, nb::handle default_value) {
             return self.param(name, constant_from(default_value));
           })
      .def("output", &Self::output)
      .def("record", &Self::record)
      .def("stage",
           [](Self& self, nb::handle stage, const std::vector<const Element*>& results) {
             return self.stage(stage_from(stage), results);
           })
      .def("emit",
           [](Self& self, nb::handle stage, const Element& item, const Size& capacity) {
             return self.emit(stage_from(stage), item, capacity);
           })
      .def(
          "iterate",
          [](Self& self, const Size& steps, const Fields& initial, nb::handle body,
             nb::handle observe) {
            return self.iterate(steps, initial, callback<Fields>(body), observer(observe));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg() = nb::none())
      .def(
          "iterate_until",
          [](Self& self, nb::handle test, const Size& every, const Size& max_steps,
             const Fields& initial, nb::handle body, nb::handle observe) {
            return self.iterate_until(callback<Field>(test), every, max_steps, initial,
                                      callback<Fields>(body), observer(observe));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg() = nb::none())
      .def("inject",
           [](Self& self, const Field& field, const Field& points, const Field& values) {
             return self.field_of(internals(
                 inject(AnyField(field.handle), AnyField(points.handle), AnyField(values.handle))));
           })
      .def("at_step",
           [](Self& self, const Field& field) {
             return self.field_of(internals(AnyField(field.handle)[step()]));
           })
      .def("fold",
           [](Self& self, bool scans, nb::handle code, const nb::bytes& identity,
              const Element& total, const Field& field, const std::vector<int>& axes) {
             const text::Operator op{code_from(code), bytes_of(identity)};
             return scans ? self.scan(op, total, field, axes) : self.reduce(op, total, field, axes);
           })
      .def("count", nb::overload_cast<const Field&, const Size&>(&Self::histogram))
      .def("histogram",
           [](Self& self, const Field& field, int bins, double low, double high, bool clamps,
              bool float_steps) {
             return self.histogram(
                 field, detail::Bin{low, high, bins, clamps ? Outliers::clamp : Outliers::drop,
                                    float_steps});
           })
      .def("draw", [](const Self& self) { return text::draw(self.builder().unfinished()); });
}

}  // namespace headrace::python
