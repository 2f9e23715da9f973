#include <fmt/format.h>

#include <headrace/maps.hpp>
#include <headrace/text_stage.hpp>

#include "fields/formula_stage.hpp"
#include "fields/functor.hpp"
#include "graph/fail.hpp"
#include "graph/types.hpp"

namespace headrace {
namespace {

constexpr std::string_view kTextIncludes =
    "#include <array>\n#include <complex>\n#include <headrace/numbers.hpp>\n";

detail::Handle add_text(graph::Builder& builder, const std::string& members, detail::StageSpec spec,
                        const std::string& name) {
  spec.functor_type = &fields::functor_from(kTextIncludes, members);
  spec.functor = {std::byte{0}};
  return builder.add_stage(spec, name);
}

}  // namespace

AnyField text_stage(const StageText& text, const Bordered<>& field, std::vector<Bounds> window,
                    const std::string& name) {
  graph::Builder& builder = graph::Builder::of(internals(field.field), "a stage");
  const int rank = field.field.rank();
  const int axis = formula::checked_axis(text.axis, rank, name);
  if (std::ssize(window) != rank)
    fail("stage '{}' has a window of {} axes, but its field has {}", name, window.size(), rank);
  if (text.run < 1) fail("stage '{}' has a run of {} elements", name, text.run);
  window[axis].high += text.run - 1;
  detail::ReadSpec read{.source = internals(field.field),
                        .bounds = std::move(window),
                        .edges = internals(field.edges, rank)};
  if (std::ranges::count(read.edges, Edge::constant) > 0)
    read.fill = formula::element_from(field.fill, field.field.dtype(), "the fill of " + name);

  const detail::Type& result = formula::type_of(text.result);
  const std::string run = fmt::format("std::array<{}, {}>", graph::type_name(result), text.run);
  const std::string members = fmt::format(
      "  using T = {};\n  using Result = {};\n"
      "  auto operator()(auto a) const {{\n    {} out{{}};\n{}    return {};\n  }}\n",
      graph::type_name(formula::type_of(field.field.dtype())), graph::type_name(result), run,
      text.body, text.run == 1 ? "out[0]" : "out");
  if (text.run == 1) {
    return AnyField(
        add_text(builder, members, {.result_type = &result, .rank = rank, .reads = {read}}, name));
  }

  read.maps.resize(rank);
  read.maps[axis] = internals(shrink(text.run));
  const detail::Type& runs = graph::spelt_type(run, result.size * text.run, result.alignment);
  detail::ReadSpec from_run = fields::pointwise_read(
      add_text(builder, members, {.result_type = &runs, .rank = rank, .reads = {read}},
               name + ".runs"),
      rank);
  from_run.maps.resize(rank);
  from_run.maps[axis] = internals(enlarge(text.run));
  std::vector<Size> shape;
  shape.reserve(rank);
  for (int each = 0; each < rank; ++each) shape.push_back(field.field.extent(each));
  return AnyField(add_text(
      builder,
      fmt::format(
          "  auto operator()(auto a, auto at) const {{ return a()[unsigned(at[{}] % {})]; }}\n",
          axis, text.run),
      {.result_type = &result,
       .rank = rank,
       .shape = shape,
       .reads = {from_run, {.kind = detail::ReadKind::position}}},
      name));
}

}  // namespace headrace
